/* { dg-do compile } */
/* { dg-options "-march=rv32imac -mabi=ilp32 -ffreestanding -Os" } */

int a(const char *s) {
  if (s == 0 || *s == '\0')
    return 0;
  return 1;
}

/* { dg-final { scan-assembler-not {\tli\M\s} } } */
