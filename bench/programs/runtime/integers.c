/* The ESP8266 has these in its ROM, so Debian's libgcc for it leaves them out. */
#ifdef __XTENSA__
#include <stdint.h>

#define DIVIDE(name, type)                                           \
  static type name(type n, type d, int wants_remainder) {            \
    type quotient = 0, bit = 1;                                      \
    while (d < n && d + d > d) d += d, bit += bit;                   \
    for (; bit != 0; bit >>= 1, d >>= 1) {                           \
      if (n >= d) n -= d, quotient |= bit;                           \
    }                                                                \
    return wants_remainder ? n : quotient;                           \
  }
DIVIDE(divide32, uint32_t)
DIVIDE(divide64, uint64_t)

uint32_t __udivsi3(uint32_t n, uint32_t d) { return divide32(n, d, 0); }
uint32_t __umodsi3(uint32_t n, uint32_t d) { return divide32(n, d, 1); }
uint64_t __udivdi3(uint64_t n, uint64_t d) { return divide64(n, d, 0); }
uint64_t __umoddi3(uint64_t n, uint64_t d) { return divide64(n, d, 1); }

int32_t __divsi3(int32_t n, int32_t d) {
  const uint32_t size = divide32(n < 0 ? -(uint32_t)n : n, d < 0 ? -(uint32_t)d : d, 0);
  return (n ^ d) < 0 ? -size : size;
}

int64_t __divdi3(int64_t n, int64_t d) {
  const uint64_t size = divide64(n < 0 ? -(uint64_t)n : n, d < 0 ? -(uint64_t)d : d, 0);
  return (n ^ d) < 0 ? -size : size;
}

uint64_t __umulsidi3(uint32_t a, uint32_t b) {
  const uint32_t a0 = a & 0xffff, a1 = a >> 16, b0 = b & 0xffff, b1 = b >> 16;
  return ((uint64_t)(a1 * b1) << 32 | a0 * b0) + (((uint64_t)(a0 * b1) + a1 * b0) << 16);
}

uint64_t __muldi3(uint64_t a, uint64_t b) {
  return __umulsidi3(a, b) + ((uint64_t)((uint32_t)a * (uint32_t)(b >> 32) + (uint32_t)(a >> 32) * (uint32_t)b) << 32);
}
#endif
