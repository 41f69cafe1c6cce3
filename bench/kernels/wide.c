#include <stdint.h>

/* Advances a 64-bit clock. */
uint64_t add_ticks(uint64_t now, uint32_t ticks) { return now + ticks; }

uint64_t elapsed(uint64_t now, uint64_t then) { return now - then; }

uint32_t is_due(uint64_t now, uint64_t deadline) { return now >= deadline; }

int64_t negate64(int64_t x) { return (int64_t)(0 - (uint64_t)x); }

uint64_t absolute64(int64_t x) { return x < 0 ? 0 - (uint64_t)x : (uint64_t)x; }

/* The ticks of a 32768 Hz crystal, as seconds. */
uint64_t crystal_seconds(uint64_t ticks) { return ticks >> 15; }

/* One step of reading a decimal number. */
uint64_t append_digit(uint64_t number, uint32_t digit) { return number * 10 + digit; }

/* A wide accumulator takes a signed sample. */
int64_t accumulate(int64_t sum, int32_t sample) { return (int64_t)((uint64_t)sum + (uint64_t)(int64_t)sample); }

/* Takes 32 bits out of a bit stream's window. */
uint32_t peek_bits(uint64_t window, uint32_t offset) { return (uint32_t)(window >> (offset & 31)); }
