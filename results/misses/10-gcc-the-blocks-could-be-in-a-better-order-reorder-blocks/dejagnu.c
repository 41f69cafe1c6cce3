/* { dg-do compile } */
/* { dg-options "-march=rv32imac -mabi=ilp32 -ffreestanding -Os" } */

int *a(int *restrict b, const int *restrict c) {
  while (*b)
    b++;
  while (*c)
    *b++ = *c++;
  return b;
}

/* { dg-final { scan-assembler-times {\tj\M\s} 1 } } */
