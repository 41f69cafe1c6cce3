/* Checksums and a digest, as a boot loader applies them to an image. */
#include "check.h"

static uint32_t crc_table[256];

void crc32_init(void) {
  for (uint32_t i = 0; i < 256; ++i) {
    uint32_t crc = i;
    for (int bit = 0; bit < 8; ++bit) crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
    crc_table[i] = crc;
  }
}

uint32_t crc32(const uint8_t *data, size_t length) {
  uint32_t crc = 0xffffffff;
  while (length--) crc = crc_table[(crc ^ *data++) & 0xff] ^ crc >> 8;
  return ~crc;
}

uint16_t crc16_ccitt(const uint8_t *data, size_t length) {
  uint16_t crc = 0xffff;
  for (size_t i = 0; i < length; ++i) {
    crc ^= data[i] << 8;
    for (uint8_t bit = 0; bit < 8; ++bit) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
  }
  return crc;
}

uint16_t fletcher16(const uint8_t *data, size_t length) {
  uint16_t low = 0, high = 0;
  for (size_t i = 0; i < length; ++i) {
    low += data[i];
    if (low >= 255) low -= 255;
    high += low;
    if (high >= 255) high -= 255;
  }
  return high << 8 | low;
}

uint32_t fnv1a(const uint8_t *data, size_t length) {
  uint32_t hash = 2166136261u;
  for (size_t i = 0; i < length; ++i) hash = (hash ^ data[i]) * 16777619;
  return hash;
}

static uint32_t rotate(uint32_t x, int count) { return x << count | x >> (32 - count); }

void sha1_block(uint32_t state[5], const uint8_t *block) {
  uint32_t w[16], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
  for (int i = 0; i < 16; ++i, block += 4) w[i] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
  for (int i = 0; i < 80; ++i) {
    if (i >= 16) w[i & 15] = rotate(w[(i + 13) & 15] ^ w[(i + 8) & 15] ^ w[(i + 2) & 15] ^ w[i & 15], 1);
    uint32_t next = rotate(a, 5) + e + w[i & 15];
    if (i < 20) next += ((b & c) | (~b & d)) + 0x5a827999;
    else if (i < 40) next += (b ^ c ^ d) + 0x6ed9eba1;
    else if (i < 60) next += ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
    else next += (b ^ c ^ d) + 0xca62c1d6;
    e = d, d = c, c = rotate(b, 30), b = a, a = next;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

int main(void) {
  static const uint8_t digits[] = "123456789", abc[64] = {'a', 'b', 'c', 0x80, [63] = 24};
  static uint32_t state[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  static uint8_t image[1536];
  crc32_init();
  CHECK(crc32(digits, 9) == 0xcbf43926);
  CHECK(crc16_ccitt(digits, 9) == 0x29b1);
  CHECK(fletcher16((const uint8_t *)"abcde", 5) == 0xc8f0);
  CHECK(fnv1a(abc, 1) == 0xe40c292c);
  sha1_block(state, abc);
  CHECK(state[0] == 0xa9993e36 && state[4] == 0x9cd0d89d);

  uint32_t seed = 1;
  for (size_t i = 0; i < sizeof image; ++i) image[i] = next_random(&seed);
  for (size_t i = 0; i < sizeof image; i += 64) sha1_block(state, image + i);
  show("sha1", state[0]);
  show("crc32", crc32(image, sizeof image));
  show("crc16", crc16_ccitt(image, sizeof image));
  show("fletcher", fletcher16(image, sizeof image));
  show("fnv", fnv1a(image, sizeof image));
  return failures;
}
