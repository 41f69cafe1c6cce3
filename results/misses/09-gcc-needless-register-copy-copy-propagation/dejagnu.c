/* { dg-do compile } */
/* { dg-options "-march=rv32imac -mabi=ilp32 -ffreestanding -Os" } */

unsigned f (unsigned a, unsigned *p)
{
  unsigned t1 = a + 216;
  p[1] = a + 222;
  p[2] = t1;
  return t1;
}

/* { dg-final { scan-assembler-not {\tmv\M\s} } } */
