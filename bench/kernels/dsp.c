#include <stdint.h>

uint32_t add_saturating(uint32_t a, uint32_t b) { return a + b < a ? UINT32_MAX : a + b; }

uint32_t subtract_saturating(uint32_t a, uint32_t b) { return a > b ? a - b : 0; }

/* Clips an accumulator to a sample. */
int32_t clip16(int32_t x) { return x > 32767 ? 32767 : x < -32768 ? -32768 : x; }

/* The rounded product of two Q15 numbers. */
int32_t multiply_q15(int16_t a, int16_t b) { return (a * b + 0x4000) >> 15; }

/* The product of two Q16.16 numbers. */
int32_t multiply_q16(int32_t a, int32_t b) { return (int32_t)(((int64_t)a * b) >> 16); }

/* One step of a first-order low-pass filter. */
int32_t smooth(int32_t state, int16_t sample) { return state + ((sample * 256 - state) >> 4); }

/* Interpolates between two entries of a wave table. */
int32_t interpolate(int16_t from, int16_t to, uint8_t phase) { return from + (((to - from) * phase) >> 8); }

/* The length of a vector, to within 12%. */
int32_t magnitude_estimate(int16_t i, int16_t q) {
  const int32_t a = i < 0 ? -i : i, b = q < 0 ? -q : q;
  return a > b ? a + (b >> 1) : b + (a >> 1);
}

/* One output of an FIR filter. */
int32_t fir(const int16_t *samples, const int16_t *taps, uint32_t count) {
  int32_t sum = 0;
  while (count--) sum += *samples++ * *taps++;
  return sum >> 15;
}
