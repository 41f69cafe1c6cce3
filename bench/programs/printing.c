/* A small printf, as firmware has for its log. */
#include <stdarg.h>

#include "check.h"

typedef struct {
  char *at, *end;
} Sink;
typedef struct {
  uint8_t width, is_left, is_upper;
  char pad;
} Field;

static void emit(Sink *sink, char c) {
  if (sink->at < sink->end) *sink->at++ = c;
}

static void emit_field(Sink *sink, const Field *field, char sign, const char *text, int length) {
  int room = field->width - length - (sign != 0);
  if (sign && field->pad == '0') emit(sink, sign), sign = 0;
  for (; !field->is_left && room > 0; --room) emit(sink, field->pad);
  if (sign) emit(sink, sign);
  while (length-- > 0) emit(sink, *text++);
  for (; room > 0; --room) emit(sink, ' ');
}

static void emit_number(Sink *sink, const Field *field, char sign, uint32_t value, int is_hex) {
  char digits[10], *at = digits + sizeof digits;
  do {
    const uint8_t digit = is_hex ? value & 15 : value % 10;
    value = is_hex ? value >> 4 : value / 10;
    *--at = digit < 10 ? '0' + digit : (field->is_upper ? 'A' : 'a') + digit - 10;
  } while (value != 0);
  emit_field(sink, field, sign, at, digits + sizeof digits - at);
}

int format(char *buffer, size_t size, const char *pattern, ...) {
  Sink sink = {buffer, buffer + size - 1};
  va_list values;
  va_start(values, pattern);
  for (char c; (c = *pattern++) != 0;) {
    if (c != '%') {
      emit(&sink, c);
      continue;
    }
    Field field = {.pad = ' '};
    if (*pattern == '-') field.is_left = 1, ++pattern;
    if (*pattern == '0') field.pad = *pattern++;
    while (*pattern >= '0' && *pattern <= '9') field.width = field.width * 10 + *pattern++ - '0';
    switch (c = *pattern++) {
      case 'd': {
        const int32_t value = va_arg(values, int);
        emit_number(&sink, &field, value < 0 ? '-' : 0, value < 0 ? -(uint32_t)value : value, 0);
        break;
      }
      case 'X': field.is_upper = 1; /* fall through */
      case 'x':
      case 'u': emit_number(&sink, &field, 0, va_arg(values, unsigned), c != 'u'); break;
      case 's': {
        const char *const text = va_arg(values, const char *);
        int length = 0;
        while (text[length]) ++length;
        emit_field(&sink, &field, 0, text, length);
        break;
      }
      case 'c': emit(&sink, va_arg(values, int)); break;
      default: emit(&sink, c);
    }
  }
  va_end(values);
  *sink.at = 0;
  return sink.at - buffer;
}

static int is_same(const char *a, const char *b) {
  while (*a && *a == *b) ++a, ++b;
  return *a == *b;
}

int main(void) {
  static const char *const levels[] = {"debug", "info", "warning", "error"};
  char line[80];
  format(line, sizeof line, "%5d|%-4u|%04X|%05d|%s%c%%", -42, 7, 0xbeu, -3, "ok", '!');
  CHECK(is_same(line, "  -42|7   |00BE|-0003|ok!%"));
  CHECK(format(line, 6, "%d", INT32_MIN) == 5 && is_same(line, "-2147"));
  uint32_t seed = 5, digest = 0;
  int length = 0;
  for (unsigned tick = 0; tick < 80; ++tick) {
    const uint32_t bits = next_random(&seed);
    length = format(line, sizeof line, "[%6u] %-7s adc%c=%d status=0x%08x\n", tick * 25, levels[bits & 3],
                    'A' + (int)(bits >> 2 & 3), (int)bits >> 20, (unsigned)bits);
    for (int i = 0; i < length; ++i) digest = mix(digest, line[i]);
  }
  write_out(line, length);
  show("log", digest);
  return failures;
}
