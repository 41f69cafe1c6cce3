#include <stdint.h>

uint32_t crc8(const uint8_t *bytes, uint32_t count);

static uint8_t packet[17];

/* Each packet is the one before with its CRC appended and a bit flipped. The result depends on all of them. */
int main(void) {
  uint32_t mixed = 0;
  for (uint32_t length = 1; length < sizeof packet; length++) {
    const uint32_t crc = crc8(packet, length);
    packet[length] = (uint8_t)(crc ^ length);
    mixed = (mixed << 3 | mixed >> 29) ^ crc;
  }
  return (int)mixed;
}
