/* Text as devices exchange it: Base64, UTF-8, and the fields of a GPS receiver's sentences. */
#include "check.h"

size_t base64_encode(char *out, const uint8_t *in, size_t length) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  char *at = out;
  for (size_t i = 0; i < length; i += 3) {
    const size_t left = length - i;
    const uint32_t group = in[i] << 16 | (left > 1 ? in[i + 1] << 8 : 0) | (left > 2 ? in[i + 2] : 0);
    *at++ = digits[group >> 18];
    *at++ = digits[group >> 12 & 63];
    *at++ = left > 1 ? digits[group >> 6 & 63] : '=';
    *at++ = left > 2 ? digits[group & 63] : '=';
  }
  return at - out;
}

static int base64_value(char c) {
  if (c >= 'A' && c <= 'Z') return c - 'A';
  if (c >= 'a' && c <= 'z') return c - 'a' + 26;
  if (c >= '0' && c <= '9') return c - '0' + 52;
  return c == '+' ? 62 : c == '/' ? 63 : -1;
}

size_t base64_decode(uint8_t *out, const char *in, size_t length) {
  size_t count = 0;
  uint32_t bits = 0;
  for (int held = 0, value; length-- > 0 && (value = base64_value(*in++)) >= 0;) {
    bits = bits << 6 | value;
    if ((held += 6) >= 8) out[count++] = bits >> (held -= 8);
  }
  return count;
}

uint8_t *utf8_put(uint8_t *at, uint32_t point) {
  int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  *at++ = more == 0 ? point : 0xff80 >> more | point >> 6 * more;
  while (more-- > 0) *at++ = 0x80 | (point >> 6 * more & 63);
  return at;
}

int32_t utf8_get(const uint8_t **text) {
  uint32_t point = *(*text)++;
  if (point < 0x80) return point;
  int more = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : 1;
  for (point &= 63 >> more; more > 0; --more) {
    if ((**text & 0xc0) != 0x80) return -1;
    point = point << 6 | (*(*text)++ & 63);
  }
  return point;
}

static uint8_t hex_value(char c) { return c <= '9' ? c - '0' : (c | 32) - 'a' + 10; }

/* Reads the digits of each field as one number. Gives their count, or -1 if the checksum is wrong. */
int parse_sentence(const char *text, int32_t *fields, int most) {
  uint8_t sum = 0;
  int count = 0;
  int32_t value = 0;
  if (*text++ != '$') return -1;
  for (char c; (c = *text++) != '*'; sum ^= c) {
    if (c == 0) return -1;
    if (c >= '0' && c <= '9') value = value * 10 + c - '0';
    else if (c == ',' && count < most) fields[count++] = value, value = 0;
  }
  return (hex_value(text[0]) << 4 | hex_value(text[1])) == sum ? count : -1;
}

int main(void) {
  static uint8_t bytes[1200], copy[1200];
  static char encoded[1600];
  uint32_t seed = 8, again = seed, digest = 0;
  uint8_t *end = bytes;
  for (int i = 0; i < 300; ++i) {
    const uint32_t bits = next_random(&seed);
    end = utf8_put(end, bits >> (12 + (bits & 15)));
  }
  const size_t length = base64_encode(encoded, bytes, end - bytes);
  CHECK(base64_decode(copy, encoded, length) == (size_t)(end - bytes));
  const uint8_t *at = copy;
  for (int i = 0; i < 300; ++i) {
    const uint32_t bits = next_random(&again);
    CHECK(utf8_get(&at) == (int32_t)(bits >> (12 + (bits & 15))));
  }
  for (size_t i = 0; i < length; ++i) digest = mix(digest, encoded[i]);
  show("base64", digest);

  static char sentence[] = "$GPGGA,081530,5212.345,N,00007.891,E,1,09,0.8,21.5,M,47.0,M,,*78";
  for (int i = 0; i < 80; ++i) {
    int32_t fields[16];
    sentence[12] = '0' + (i & 7);
    const int count = parse_sentence(sentence, fields, COUNT(fields));
    CHECK(count == (i & 7 ? -1 : 14) && fields[1] == 81530 + (i & 7) && fields[2] == 5212345);
  }
  return failures;
}
