#include <stdint.h>

/* The ticks of a 48 MHz timer. */
uint32_t microseconds_to_ticks(uint32_t microseconds) { return microseconds * 48; }

uint32_t seconds_to_milliseconds(uint32_t seconds) { return seconds * 1000; }

uint32_t seconds_of_day(uint32_t hours, uint32_t minutes, uint32_t seconds) {
  return hours * 3600 + minutes * 60 + seconds;
}

/* A 12-bit reading against a reference of 3.3 V. */
uint32_t adc_to_millivolts(uint16_t reading) { return (reading * 3300u) >> 12; }

uint32_t milliseconds_to_seconds(uint32_t milliseconds) { return milliseconds / 1000; }

uint32_t last_digit(uint32_t number) { return number % 10; }

/* For the registers of a real-time clock. */
uint32_t to_bcd(uint8_t number) { return ((number / 10u) << 4) | (number % 10u); }

uint32_t from_bcd(uint8_t digits) { return (digits >> 4) * 10u + (digits & 15u); }

/* A sensor gives sixteenths of a degree. */
int32_t whole_degrees(int16_t sixteenths) { return sixteenths / 16; }
