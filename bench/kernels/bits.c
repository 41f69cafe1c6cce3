#include <stdint.h>

/* The number of bits that are set. */
uint32_t count_ones(uint32_t x) {
  x -= (x >> 1) & 0x55555555u;
  x = (x & 0x33333333u) + ((x >> 2) & 0x33333333u);
  return (((x + (x >> 4)) & 0x0f0f0f0fu) * 0x01010101u) >> 24;
}

/* The parity bit of a serial frame. */
uint32_t parity8(uint8_t byte) {
  uint32_t x = byte ^ (byte >> 4);
  x ^= x >> 2;
  return (x ^ (x >> 1)) & 1;
}

/* For a bus that sends the lowest bit first. */
uint32_t reverse8(uint8_t byte) {
  uint32_t x = ((byte & 0x0fu) << 4) | (byte >> 4);
  x = ((x & 0x33u) << 2) | ((x >> 2) & 0x33u);
  return ((x & 0x55u) << 1) | ((x >> 1) & 0x55u);
}

/* Swaps the bytes of two 16-bit samples. */
uint32_t swap_in_pairs(uint32_t x) { return ((x & 0x00ff00ffu) << 8) | ((x >> 8) & 0x00ff00ffu); }

/* Writes a 5-bit field of a control register's image. */
uint32_t set_prescaler(uint32_t control, uint32_t value) { return (control & ~(31u << 11)) | ((value & 31u) << 11); }

/* Sets or clears one pin of a port's image. */
uint32_t write_pin(uint32_t port, uint32_t pin, uint32_t level) {
  return level ? port | (1u << pin) : port & ~(1u << pin);
}

/* A reading of a 12-bit converter, in two's complement. */
int32_t sign_extend12(uint32_t raw) { return (int32_t)(raw << 20) >> 20; }

/* The position of an 8-bit absolute encoder. */
uint32_t from_gray8(uint8_t gray) {
  uint32_t x = gray ^ (gray >> 4);
  x ^= x >> 2;
  return x ^ (x >> 1);
}

/* The size of the smallest ring buffer that holds so many bytes. */
uint32_t ceil_power_of_two(uint16_t size) {
  uint32_t x = size - 1u;
  x |= x >> 1;
  x |= x >> 2;
  x |= x >> 4;
  x |= x >> 8;
  return x + 1;
}
