/* Drives the C library's sorting, conversions, random numbers and calendar. */
#include <stdlib.h>
#include <time.h>

#include "check.h"

static int compare(const void *a, const void *b) {
  const int x = *(const int *)a, y = *(const int *)b;
  return (x > y) - (x < y);
}

int main(void) {
  static int values[200];
  unsigned seed = 11, again = seed;
  uint32_t digest = 0;
  for (size_t i = 0; i < COUNT(values); ++i) values[i] = (rand_r(&seed) & 0xffff) - 30000;
  qsort(values, COUNT(values), sizeof values[0], compare);
  for (size_t i = 0; i < COUNT(values); ++i) {
    const int value = (rand_r(&again) & 0xffff) - 30000;
    CHECK(bsearch(&value, values, COUNT(values), sizeof value, compare) != NULL);
    digest = mix(digest, values[i]);
  }
  show("sorted", digest);

  for (size_t i = 0; i < COUNT(values); i += 4) {
    char text[36], *end;
    const int base = i & 4 ? 16 : 10, value = base == 16 ? abs(values[i]) : values[i];
    CHECK(strtol(itoa(value, text, base), &end, base) == value && *end == 0);
  }

  struct tm date;
  gmtime_r(&(time_t){951782400}, &date);
  CHECK(date.tm_year == 100 && date.tm_mon == 1 && date.tm_mday == 29 && date.tm_wday == 2);
  for (int i = 0; i < 10; ++i) {
    gmtime_r(&(time_t){rand_r(&seed)}, &date);
    digest = mix(digest, date.tm_year << 20 | date.tm_yday << 11 | date.tm_hour << 6 | date.tm_min);
  }
  show("dates", digest);
  return failures;
}
