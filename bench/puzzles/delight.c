/* The problems from Hacker's Delight that synthesizers are compared on, as numbered by Gulwani et al. (PLDI 2011). */

typedef unsigned u32;

static inline u32 lowest_one(u32 x) { return x & -x; }

u32 p01(u32 x) { return x - lowest_one(x); }
u32 p02(u32 x) { return (x + 1) & x; }
u32 p03(u32 x) { return lowest_one(x); }
u32 p04(u32 x) { return 2 * lowest_one(x) - 1; }
u32 p05(u32 x) { return (lowest_one(x) - 1) | x; }
u32 p06(u32 x) { return lowest_one(~x) | x; }
u32 p07(u32 x) { return lowest_one(~x); }
u32 p08(u32 x) { return lowest_one(x) - 1; }
u32 p09(u32 x) { return x >> 31 ? -x : x; }

/* These three compare the numbers of leading zeros. */
u32 p10(u32 x, u32 y) { return (x & y) >= (x ^ y); }
u32 p11(u32 x, u32 y) { return y < (~y & x); }
u32 p12(u32 x, u32 y) { return x >= (~x & y); }

u32 p13(u32 x) { return x >> 31 ? -1 : x != 0; }
u32 p14(u32 x, u32 y) { return x / 2 + y / 2 + (x & y & 1); }
u32 p15(u32 x, u32 y) { return x / 2 + y / 2 + ((x | y) & 1); }
u32 p16(u32 x, u32 y) { return x < y ? y : x; }
u32 p17(u32 x) { return (x + lowest_one(x)) & x; }
u32 p18(u32 x) { return x && x == lowest_one(x); }

/* Exchanges two fields, which are `distance` bits apart. */
u32 p19(u32 x, u32 mask, u32 distance) {
  u32 change = ((x >> (distance & 31)) ^ x) & mask;
  return (change << (distance & 31)) ^ change ^ x;
}

/* The least greater number that has as many ones. */
u32 p20(u32 x) {
  if (x == 0) return -1;
  u32 carried = x + lowest_one(x);
  return ((carried ^ x) / lowest_one(x)) >> 2 | carried;
}

/* Goes round three values. */
u32 p21(u32 x, u32 a, u32 b, u32 c) { return (x == c ? a ^ c : 0) ^ (x == a ? b ^ c : 0) ^ c; }

/* Parity. */
u32 p22(u32 x) {
  for (int half = 16; half > 0; half /= 2) x ^= x >> half;
  return x & 1;
}

/* The number of ones. */
u32 p23(u32 x) {
  x = (x & 0x55555555) + (x >> 1 & 0x55555555);
  x = (x & 0x33333333) + (x >> 2 & 0x33333333);
  x = (x & 0x0f0f0f0f) + (x >> 4 & 0x0f0f0f0f);
  return x * 0x01010101 >> 24;
}

/* Rounds up to a power of two. */
u32 p24(u32 x) {
  x -= 1;
  for (int width = 1; width < 32; width *= 2) x |= x >> width;
  return x + 1;
}
