/* { dg-do compile } */
/* { dg-options "-march=rv32imac -mabi=ilp32 -ffreestanding -Os" } */

unsigned f (int unused, unsigned *p)
{
  p[1] = 61u;
  return 61u;
}

/* { dg-final { scan-assembler-times {\tli\M\s} 1 } } */
