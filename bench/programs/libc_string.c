/* Drives the C library's functions on strings and memory. */
#include <string.h>

#include "check.h"

int main(void) {
  static const char settings[] = "mode=station;ssid=workshop 2;channel=11;power=17;name=pump-controller;retries=5";
  static char copy[128], joined[128];
  uint32_t digest = 0;
  for (size_t round = 0; round < 40; ++round) {
    char *const text = copy + (round & 3), *rest;
    memset(copy, '#', sizeof copy);
    strcpy(text, settings);
    CHECK(strlen(text) == sizeof settings - 1 && strcmp(text, settings) == 0);
    CHECK(strrchr(text, ';') == (char *)memchr(text, 'r', sizeof settings) + 49);
    joined[0] = 0;
    for (char *pair = strtok_r(text, ";", &rest); pair; pair = strtok_r(NULL, ";", &rest)) {
      const char *const value = strchr(pair, '=') + 1;
      CHECK(strcspn(pair, "=") == (size_t)(value - pair - 1));
      if (strncmp(pair, "name=", 5) == 0 || value[strspn(value, "0123456789")] == 0) strcat(joined, value);
    }
    CHECK(memcmp(joined, "1117pump-controller5", 21) == 0);
    memcpy(copy, settings + round, sizeof settings - round);
    memmove(copy + (round & 7), copy, sizeof settings - round);
    strncpy(joined, copy, 24 + round);
    digest = mix(digest, joined[round] + (strcmp(copy, settings) < 0));
  }
  show("strings", digest);
  return failures;
}
