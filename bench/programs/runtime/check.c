#include "check.h"

int failures;

void show(const char *name, uint32_t value) {
  char line[64];
  size_t length = 0;
  while (*name && length < sizeof line - 10) line[length++] = *name++;
  line[length++] = ' ';
  for (int shift = 28; shift >= 0; shift -= 4) line[length++] = "0123456789abcdef"[value >> shift & 15];
  line[length++] = '\n';
  write_out(line, length);
}

void fail_at(int line) {
  if (failures < 100) ++failures;
  show("failed at line", line);
}
