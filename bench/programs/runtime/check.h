/* What the programs use to print results and to check them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define CHECK(condition) ((condition) ? (void)0 : fail_at(__LINE__))

void write_out(const char *text, size_t length);
/* Prints a name, and a value in hexadecimal. */
void show(const char *name, uint32_t value);
void fail_at(int line);
/* How many checks have failed. Each program exits with it. */
extern int failures;

static inline uint32_t next_random(uint32_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 17;
  return *state ^= *state << 5;
}

/* Folds a value into a digest. */
static inline uint32_t mix(uint32_t digest, uint32_t value) { return (digest << 5 | digest >> 27) + value; }
