/* Single floats in software. Debian's libgcc has none for the ESP8266, and for MIPS it expects a floating-point unit.
   Results are rounded to nearest. Numbers too small to be normal count as zero, and no operand may be a NaN or infinite. */
#if defined(__XTENSA__) || defined(__mips__)
#include <stdint.h>

#define SIGN 0x80000000u

typedef union {
  float value;
  uint32_t bits;
} Word;

static uint32_t bits_of(float value) { return (Word){.value = value}.bits; }
static float from_bits(uint32_t bits) { return (Word){.bits = bits}.value; }
static int exponent_of(uint32_t bits) { return bits >> 23 & 255; }
/* With the leading one at bit 30. */
static uint32_t digits_of(uint32_t bits) { return exponent_of(bits) ? (bits << 8 | SIGN) >> 1 : 0; }

static uint32_t shift_sticky(uint32_t digits, int count) {
  if (count == 0) return digits;
  return count > 31 ? digits != 0 : digits >> count | (digits << (32 - count) != 0);
}

static float pack(uint32_t sign, int exponent, uint32_t digits) {
  if (digits == 0) return from_bits(sign);
  if (digits & SIGN) digits = shift_sticky(digits, 1), ++exponent;
  while (digits < 1u << 30) digits <<= 1, --exponent;
  if (exponent <= 0) return from_bits(sign);
  if (exponent >= 255) return from_bits(sign | 255 << 23);
  return from_bits(sign | (((exponent - 1) << 23) + ((digits + 63 + (digits >> 7 & 1)) >> 7)));
}

float __addsf3(float x, float y) {
  const int is_ordered = bits_of(x) << 1 >= bits_of(y) << 1;
  const uint32_t a = bits_of(is_ordered ? x : y), b = bits_of(is_ordered ? y : x);
  const uint32_t small = shift_sticky(digits_of(b), exponent_of(a) - exponent_of(b));
  const uint32_t digits = (a ^ b) & SIGN ? digits_of(a) - small : digits_of(a) + small;
  return pack((digits ? a : a & b) & SIGN, exponent_of(a), digits);
}

float __subsf3(float x, float y) { return __addsf3(x, from_bits(bits_of(y) ^ SIGN)); }

float __mulsf3(float x, float y) {
  const uint32_t a = bits_of(x), b = bits_of(y);
  const uint64_t product = (uint64_t)digits_of(a) * (digits_of(b) << 1);
  return pack((a ^ b) & SIGN, exponent_of(a) + exponent_of(b) - 126, product >> 32 | ((uint32_t)product != 0));
}

float __floatsisf(int32_t n) { return pack(n & SIGN, 157, n < 0 ? -(uint32_t)n : n); }

#ifdef __mips__
float __divsf3(float x, float y) {
  const uint32_t a = bits_of(x), b = bits_of(y);
  uint32_t rest = digits_of(a), quotient = 0;
  for (uint32_t bit = 1u << 30; bit != 0; bit >>= 1, rest <<= 1) {
    if (rest >= digits_of(b)) rest -= digits_of(b), quotient |= bit;
  }
  return pack((a ^ b) & SIGN, exponent_of(a) - exponent_of(b) + 127, quotient | (rest != 0));
}

int32_t __fixsfsi(float x) {
  const int count = 157 - exponent_of(bits_of(x));
  const uint32_t size = count > 31 ? 0 : count < 0 ? SIGN : digits_of(bits_of(x)) >> count;
  return bits_of(x) & SIGN ? -size : size;
}

static int32_t rank(float x) { return bits_of(x) & SIGN ? SIGN - bits_of(x) : bits_of(x); }
int __ltsf2(float x, float y) { return (rank(x) > rank(y)) - (rank(x) < rank(y)); }
#define LIKEWISE(name) int name(float, float) __attribute__((alias("__ltsf2")));
LIKEWISE(__lesf2) LIKEWISE(__gtsf2) LIKEWISE(__gesf2) LIKEWISE(__eqsf2) LIKEWISE(__nesf2)
#endif
#endif
