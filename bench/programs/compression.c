/* A log is packed with a sliding window, and samples with Rice codes. Both are unpacked again. */
#include "check.h"

enum { kWindow = 48, kShortest = 3, kLongest = 18 };
typedef struct {
  uint8_t *at;
  uint32_t bits;
  uint8_t count;
} Stream;

void put_bits(Stream *s, uint32_t value, uint8_t count) {
  s->bits = s->bits << count | value;
  for (s->count += count; s->count >= 8; s->count -= 8) *s->at++ = s->bits >> (s->count - 8);
}

uint32_t get_bits(Stream *s, uint8_t count) {
  for (; s->count < count; s->count += 8) s->bits = s->bits << 8 | *s->at++;
  s->count -= count;
  return s->bits >> s->count & ((1u << count) - 1);
}

void window_pack(Stream *s, const uint8_t *in, int length) {
  for (int at = 0; at < length;) {
    int best = 0, distance = 0;
    for (int back = 1; back <= kWindow && back <= at; ++back) {
      int same = 0;
      while (same < kLongest && at + same < length && in[at + same] == in[at + same - back]) ++same;
      if (same > best) best = same, distance = back;
    }
    if (best < kShortest) put_bits(s, 256 | in[at++], 9);
    else put_bits(s, distance << 4 | (best - kShortest), 11), at += best;
  }
}

void window_unpack(Stream *s, uint8_t *out, int length) {
  for (const uint8_t *const end = out + length; out < end;) {
    if (get_bits(s, 1)) {
      *out++ = get_bits(s, 8);
      continue;
    }
    const uint8_t *from = out - get_bits(s, 6);
    for (int count = get_bits(s, 4) + kShortest; count > 0; --count) *out++ = *from++;
  }
}

void rice_put(Stream *s, int16_t difference) {
  const uint16_t folded = difference < 0 ? -2 * difference - 1 : 2 * difference;
  for (uint16_t ones = folded >> 4; ones > 0; --ones) put_bits(s, 1, 1);
  put_bits(s, folded & 15, 5);
}

int16_t rice_get(Stream *s) {
  uint16_t folded = 0;
  while (get_bits(s, 1)) folded += 16;
  folded |= get_bits(s, 4);
  return folded & 1 ? -(folded + 1) / 2 : folded / 2;
}

int main(void) {
  static const char *const words[] = {"temp=", "ok ", "volts=", "retry "};
  static uint8_t log[700], copy[sizeof log], packed[1600];
  uint32_t seed = 9, digest = 0;
  for (size_t at = 0; at < sizeof log;) {
    for (const char *word = words[next_random(&seed) & 3]; *word && at < sizeof log;) log[at++] = *word++;
    if (at < sizeof log) log[at++] = '0' + (seed >> 29);
  }
  Stream out = {packed, 0, 0}, in = {packed, 0, 0};
  window_pack(&out, log, sizeof log);
  CHECK(out.at - packed < (int)sizeof log / 2);
  uint32_t again = seed;
  for (int i = 0; i < 400; ++i) rice_put(&out, (int32_t)next_random(&seed) >> 26);
  put_bits(&out, 0, 7);

  window_unpack(&in, copy, sizeof copy);
  for (size_t i = 0; i < sizeof log; ++i) CHECK(copy[i] == log[i]);
  for (int i = 0; i < 400; ++i) CHECK(rice_get(&in) == (int32_t)next_random(&again) >> 26);
  for (const uint8_t *at = packed; at < out.at; ++at) digest = mix(digest, *at);
  show("packed", digest);
  return failures;
}
