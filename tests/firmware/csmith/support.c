/* The little of a C library that csmith's programs, and compilers, call. */
#include <stdarg.h>

#include "check.h"

void *memcpy(void *to, const void *from, size_t count) {
  for (size_t i = 0; i < count; ++i) ((volatile char *)to)[i] = ((const char *)from)[i];
  return to;
}

void *memset(void *to, int byte, size_t count) {
  for (size_t i = 0; i < count; ++i) ((volatile char *)to)[i] = byte;
  return to;
}

/* Only the checksum is ever printed. */
int printf(const char *pattern, ...) {
  va_list values;
  va_start(values, pattern);
  show("checksum", va_arg(values, unsigned));
  va_end(values);
  return 0;
}
