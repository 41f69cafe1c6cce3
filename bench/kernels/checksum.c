#include <stdint.h>

static uint32_t table[256];

/* Stirs a table `rounds` times, and returns a checksum of all that it read. */
uint32_t checksum(uint32_t rounds) {
  uint32_t sum = 1;
  for (uint32_t round = 0; round < rounds; round++) {
    for (uint32_t i = 0; i < 256; i++) {
      const uint32_t word = table[(sum >> 8) & 255];
      sum = sum & 1 ? (sum >> 1) ^ 0xedb88320u : sum * 69069u + word + i;
      table[i] = sum;
    }
  }
  return sum;
}
