// A program to step through in a debugger. Each variable has a name of its own, and values that no other has.

#define APART __attribute__((noinline))
unsigned port = 0x1234567;

APART unsigned next(void) { return port = port * 69069 + 1; }

// The caller need not pass what this never reads.
APART unsigned half(unsigned whole, unsigned ignored) { return whole >> 1; }

APART unsigned mix(unsigned left, unsigned right) {
  static unsigned calls = 700;
  unsigned both = left & right;
  unsigned total = left + right;
  unsigned twice = both << 1;
  unsigned differ = total - twice;
  calls += 3;
  unsigned scaled = (differ << 3) + calls;
  return scaled;
}

APART unsigned fold(unsigned start, unsigned count) {
  unsigned sum = start;
  for (unsigned turn = 900; turn < count; ++turn) {
    unsigned drawn = next();
    unsigned mixed = mix(drawn, sum);
    if (mixed & 64) sum += half(mixed, drawn ^ 0x5a);
    else sum ^= mixed;
  }
  return sum;
}

APART unsigned late(unsigned seed) {
  unsigned first = next();
  unsigned second = next();
  unsigned third = next() + seed;
  unsigned low = first & second;
  unsigned rest = first & ~second;
  unsigned again = low + rest;
  return again * third;
}

APART void finish(void) {
  for (;;) __asm__("" ::: "memory");
}

void begin(void) {
  port = fold(late(port), 902 + (port == 0));
  finish();
}
