/* The signal path of a sensor: a median, a low-pass FIR, a biquad and a level meter, on 16-bit samples. */
#include "check.h"

enum { kTaps = 16 };
typedef struct {
  int16_t history[kTaps];
  uint8_t head;
} Fir;
typedef struct {
  int16_t b0, b1, b2, a1, a2, x1, x2, y1, y2;
} Biquad;

static const int16_t taps[kTaps] = {-42,  -177, -406, -352, 669,  2961, 5846, 7885,
                                    7885, 5846, 2961, 669,  -352, -406, -177, -42};

static int16_t saturate(int32_t x) { return x > INT16_MAX ? INT16_MAX : x < INT16_MIN ? INT16_MIN : x; }

int16_t fir_step(Fir *fir, int16_t sample) {
  int32_t sum = 1 << 14;
  fir->history[fir->head] = sample;
  for (uint8_t i = 0; i < kTaps; ++i) sum += taps[i] * fir->history[(fir->head - i) & (kTaps - 1)];
  fir->head = (fir->head + 1) & (kTaps - 1);
  return saturate(sum >> 15);
}

int16_t biquad_step(Biquad *f, int16_t x) {
  const int16_t y = saturate((f->b0 * x + f->b1 * f->x1 + f->b2 * f->x2 - f->a1 * f->y1 - f->a2 * f->y2 + 8192) >> 14);
  f->x2 = f->x1, f->x1 = x, f->y2 = f->y1, f->y1 = y;
  return y;
}

int16_t median5(const int16_t *window) {
  int16_t sorted[5];
  for (int i = 0; i < 5; ++i) {
    int j = i;
    for (; j > 0 && sorted[j - 1] > window[i]; --j) sorted[j] = sorted[j - 1];
    sorted[j] = window[i];
  }
  return sorted[2];
}

uint16_t meter_step(uint16_t level, int16_t sample) {
  const uint16_t size = sample < 0 ? -sample : sample;
  return size > level ? level + ((size - level) >> 1) : level - ((level - size) >> 6);
}

int main(void) {
  static Fir fir;
  static Biquad biquad = {.b0 = 1105, .b1 = 2210, .b2 = 1105, .a1 = -18727, .a2 = 6763};
  static int16_t samples[640];
  uint32_t seed = 2, digest = 0;
  for (size_t i = 0; i < COUNT(samples); ++i) {
    const uint32_t noise = next_random(&seed);
    samples[i] = i >= 560 ? 9000 : (noise & 63) == 0 ? 30000 : (i & 32 ? 8000 : -8000) + ((int32_t)noise >> 21);
  }
  uint16_t level = 0;
  int16_t out = 0;
  for (size_t i = 0; i + 5 <= COUNT(samples); ++i) {
    out = biquad_step(&biquad, fir_step(&fir, median5(samples + i)));
    level = meter_step(level, out);
    digest = mix(digest, out + level);
  }
  /* Both filters pass a steady level unchanged. */
  CHECK(out > 8995 && out < 9005);
  CHECK(level > 8900 && level < 12000);
  show("filters", digest);
  return failures;
}
