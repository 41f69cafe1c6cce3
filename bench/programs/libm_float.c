/* Drives the maths library's functions on single floats, and holds them to identities. */
#include <math.h>

#include "check.h"

static int is_near(float a, float b) { return fabsf(a - b) <= 1e-5f * fabsf(b); }

static uint32_t bits_of(float value) {
  const union {
    float value;
    uint32_t bits;
  } word = {value};
  return word.bits;
}

int main(void) {
  uint32_t seed = 12, digest = 0;
  for (int i = 0; i < 100; ++i) {
    const float x = scalbnf((int32_t)(next_random(&seed) >> 12) + 1, -10), root = sqrtf(x);
    int exponent;
    float whole;
    CHECK(is_near(root * root, x));
    CHECK(modff(x, &whole) == fmodf(x, 1) && whole == floorf(x));
    const float fraction = frexpf(x, &exponent);
    CHECK(scalbnf(fraction, exponent) == x);
    if (i % 16 == 0) CHECK(is_near(expf(logf(x)), x));
    digest = mix(digest, bits_of(root) ^ bits_of(fmodf(x, 0.3f)));
  }
  show("floats", digest);
  return failures;
}
