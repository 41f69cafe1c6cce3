#include <stdint.h>

typedef union {
  float number;
  uint32_t bits;
} single;

/* The bits of a float as a number that sorts as the float does. */
uint32_t float_key(float x) {
  const uint32_t bits = (single){.number = x}.bits;
  return bits >> 31 ? ~bits : bits | 0x80000000u;
}

float with_sign_of(float magnitude, float sign) {
  return (single){.bits = ((single){.number = magnitude}.bits & 0x7fffffffu) |
                          ((single){.number = sign}.bits & 0x80000000u)}.number;
}

uint32_t is_finite(float x) { return ((single){.number = x}.bits & 0x7f800000u) != 0x7f800000u; }

int32_t exponent_of(float x) { return (int32_t)(((single){.number = x}.bits >> 23) & 0xff) - 127; }

/* Rounds a weight to the nearest bfloat16, with ties to even. */
uint32_t to_bfloat16(float x) {
  const uint32_t bits = (single){.number = x}.bits;
  return (bits + 0x7fffu + ((bits >> 16) & 1)) >> 16;
}

/* Widens a normal half-precision number. */
float from_half(uint16_t half) {
  return (single){.bits = ((half & 0x8000u) << 16) | (((half & 0x7fffu) + 0x1c000u) << 13)}.number;
}

float to_volts(int16_t reading) { return reading * (3.3f / 32768); }

float low_pass(float state, float sample) { return state + (sample - state) * 0.125f; }
