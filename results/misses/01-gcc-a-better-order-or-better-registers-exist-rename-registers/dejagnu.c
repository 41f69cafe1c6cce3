/* { dg-do compile } */
/* { dg-options "-march=rv32imac -mabi=ilp32 -ffreestanding -Os" } */

unsigned f (unsigned a, unsigned b, unsigned c, char *d)
{
  unsigned t2 = (a - b) << 2;
  unsigned t4 = *(unsigned *) (d + 4);
  *(unsigned *) (d + 4) = t4 >> (t2 & 31u);
  return t4 << ((c - t2) & 31u);
}

/* { dg-final { scan-assembler-not {\tandi\M\s} } } */
