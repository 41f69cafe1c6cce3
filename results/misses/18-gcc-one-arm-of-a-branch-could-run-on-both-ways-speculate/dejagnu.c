/* { dg-do compile } */
/* { dg-options "-march=rv32imac -mabi=ilp32 -ffreestanding -Os" } */

int *a(const int *s, const int *b) {
  const int *q;
  while (*s) {
    q = b;
    while (*q) {
      if (*s == *q) {
        return (int *)s;
      }
      q++;
    }
    s++;
  }
  return 0;
}

/* { dg-final { scan-assembler-times {\tj\M\s} 1 } } */
