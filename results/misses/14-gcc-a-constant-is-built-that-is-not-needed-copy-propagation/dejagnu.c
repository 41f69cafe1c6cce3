/* { dg-do compile } */
/* { dg-options "-march=rv32imac -mabi=ilp32 -ffreestanding -Os" } */

unsigned long a(unsigned long b, unsigned long c, long d) {
  unsigned long e, f;
  e = b & 0xffff;
  f = d * e;
  f += b >> 16 & 0xffff + c >> 16 & 0xffff + 65521U - d;
  if (e >= 65521U)
    e -= 65521U;
  if (f >= 65521U)
    f -= 65521U;
  return e | f << 16;
}

/* { dg-final { scan-assembler-times {\taddi\M\s} 5 } } */
