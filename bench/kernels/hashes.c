#include <stdint.h>

/* One bit of the reflected CRC-32. */
uint32_t crc32_bit(uint32_t crc) { return crc & 1 ? (crc >> 1) ^ 0xedb88320u : crc >> 1; }

/* One byte of the CRC with the polynomial 0x1021, without a table. */
uint32_t crc16_byte(uint16_t crc, uint8_t byte) {
  uint32_t x = (crc >> 8) ^ byte;
  x ^= x >> 4;
  return (((uint32_t)crc << 8) ^ (x << 12) ^ (x << 5) ^ x) & 0xffffu;
}

/* The CRC of an SMBus packet. */
uint32_t crc8(const uint8_t *bytes, uint32_t count) {
  uint8_t crc = 0;
  while (count--) {
    crc ^= *bytes++;
    for (int bit = 0; bit < 8; bit++) crc = (uint8_t)(crc & 0x80 ? (crc << 1) ^ 0x07 : crc << 1);
  }
  return crc;
}

uint32_t fnv1a_byte(uint32_t hash, uint8_t byte) { return (hash ^ byte) * 16777619u; }

uint32_t xorshift32(uint32_t x) {
  x ^= x << 13;
  x ^= x >> 17;
  return x ^ (x << 5);
}

uint32_t sha256_majority(uint32_t a, uint32_t b, uint32_t c) { return (a & b) ^ (a & c) ^ (b & c); }

uint32_t sha256_sum0(uint32_t x) { return (x >> 2 | x << 30) ^ (x >> 13 | x << 19) ^ (x >> 22 | x << 10); }

/* Doubles an element of AES's field. */
uint32_t aes_double(uint8_t x) { return (uint8_t)((x << 1) ^ ((x >> 7) * 0x1b)); }

/* The last step of an Internet checksum. */
uint32_t fold_checksum(uint32_t sum) {
  sum = (sum & 0xffffu) + (sum >> 16);
  return ~(sum + (sum >> 16)) & 0xffffu;
}
