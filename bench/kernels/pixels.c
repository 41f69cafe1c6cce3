#include <stdint.h>

uint32_t pack_rgb565(uint8_t red, uint8_t green, uint8_t blue) {
  return ((red & 0xf8u) << 8) | ((green & 0xfcu) << 3) | (blue >> 3);
}

uint32_t rgb888_to_565(uint32_t pixel) {
  return ((pixel >> 8) & 0xf800u) | ((pixel >> 5) & 0x07e0u) | ((pixel >> 3) & 0x001fu);
}

uint32_t rgb565_to_888(uint16_t pixel) {
  return ((pixel & 0xf800u) << 8) | ((pixel & 0x07e0u) << 5) | ((pixel & 0x001fu) << 3);
}

/* Half of each of two pixels. */
uint32_t average_rgb565(uint16_t a, uint16_t b) { return (a & b) + (((a ^ b) & 0xf7deu) >> 1); }

/* The order in which a strip of LEDs wants its colours. */
uint32_t rgb_to_grb(uint32_t pixel) {
  return ((pixel & 0x00ff00u) << 8) | ((pixel >> 8) & 0x00ff00u) | (pixel & 0x0000ffu);
}

uint32_t luma(uint8_t red, uint8_t green, uint8_t blue) { return (77u * red + 150u * green + 29u * blue) >> 8; }

/* The product of two channels over 255, rounded. */
uint32_t scale_channel(uint8_t channel, uint8_t alpha) {
  const uint32_t product = (uint32_t)channel * alpha + 128;
  return (product + (product >> 8)) >> 8;
}

uint32_t clip8(int32_t x) { return x < 0 ? 0 : x > 255 ? 255 : (uint32_t)x; }

/* Lights a dot of a monochrome display that is 128 wide and has its bytes upright. */
void plot(uint8_t *frame, uint32_t x, uint32_t y) { frame[x + y / 8 * 128] |= (uint8_t)(1u << (y % 8)); }
