#include <stdint.h>

/* Whether one reading of a timer that wraps around comes after another. */
uint32_t is_after(uint32_t a, uint32_t b) { return (int32_t)(b - a) < 0; }

int32_t three_way(int32_t a, int32_t b) { return (a > b) - (a < b); }

uint32_t distance(uint32_t a, uint32_t b) { return a > b ? a - b : b - a; }

/* Takes the spikes out of a sensor's readings. */
int32_t median3(int32_t a, int32_t b, int32_t c) {
  const int32_t low = a < b ? a : b, high = a < b ? b : a;
  return c < low ? low : c > high ? high : c;
}

uint32_t is_letter(uint8_t c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

uint32_t hex_digit(uint32_t x) { return (x & 15) < 10 ? '0' + (x & 15) : 'a' - 10 + (x & 15); }

uint32_t next_in_ring(uint32_t index, uint32_t size) { return index + 1 == size ? 0 : index + 1; }

/* Whether a device is ready, enabled and without a fault. */
uint32_t is_ready(uint32_t status) { return (status & 0x01) && (status & 0x10) && !(status & 0x80); }

uint32_t is_power_of_two(uint32_t x) { return x != 0 && (x & (x - 1)) == 0; }
