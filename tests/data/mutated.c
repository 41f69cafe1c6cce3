/* The functions that tests/verify/mutation_test.cpp changes at random. WHICH picks one; 0 gives what they call. */
typedef unsigned u32;

u32 g(u32 *p, u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 h, u32 i, u32 j);
u32 stir(u32 *words, u32 count);

#if WHICH == 0
u32 g(u32 *p, u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 h, u32 i, u32 j) {
  return p[31] = p[31] * 3 + (a ^ b << 1 ^ c << 2 ^ d << 3 ^ e << 4 ^ f << 5 ^ h << 6 ^ i << 7 ^ j << 8);
}
u32 stir(u32 *words, u32 count) {
  u32 sum = 0;
  while (count-- > 0) words[count] = sum += words[count] + count;
  return sum;
}
#elif WHICH == 1
u32 f(u32 a, u32 b, u32 *p) {
  int low = a, high = b;
  for (u32 i = 0; i < (a & 7); i++) {
    for (u32 j = i; j < (b & 7); j++) {
      int x = p[i + j];
      if (x < low) low = x;
      if (x > high) high = x; else p[j] ^= i;
    }
  }
  return high - low;
}
#elif WHICH == 2
u32 f(u32 a, u32 b, u32 *p) {
  u32 c = a * 5, d = b >> 3;
  for (int i = 0; i < 3; i++) {
    if ((a + i) & 1) c += g(p, a, b, c, d, i, 1, a - b, 2, p[i]);
    d ^= c + p[i + 4];
  }
  return c - d;
}
#elif WHICH == 3
u32 f(u32 a, u32 b, u32 *p) {
  u32 words[4];
  for (int i = 0; i < 4; i++) words[i] = p[i] + a;
  words[b & 3] = b;
  a += stir(words, a & 1 ? 4 : 2);
  return a + words[1] + words[a & 3];
}
#elif WHICH == 4
u32 f(u32 a, u32 b, u32 *p) {
  for (int i = 0; i < 6; i++) {
    switch ((p[i] + a) & 7) {
      case 0: b += a; break;
      case 1: b ^= p[9];
      case 2: a <<= 1; break;
      case 3: p[8] = b; continue;
      case 4: return b;
      case 5: b = a - b; break;
    }
    a++;
  }
  return a + b;
}
#elif WHICH == 5
u32 f(unsigned char a, short b, u32 *p) {
  signed char *s = (signed char *)p;
  unsigned char sum = a;
  short mix = b;
  for (int n = a & 15; n >= 0 && s[n] != 3; n--) {
    sum += s[n];
    mix = mix < 0 ? mix + sum : mix << 1;
    s[n + 32] = mix >> 4;
  }
  return sum + mix;
}
#elif WHICH == 6
u32 f(u32 a, u32 b, u32 *p) {
  unsigned long long sum = b;
  u32 *q = __builtin_alloca(4 * (a & 3) + 4);
  for (u32 i = 0; i <= (a & 3); i++) sum += q[i] = p[i];
  if (sum >> 32) b = stir(q, 1);
  return (sum >> 9) + b + q[0];
}
#elif WHICH == 7
u32 f(u32 a, u32 b, u32 *p) {
  u32 count = 0;
  if (a & 4) goto inside;
  while (b & 0xff) {
    count += b & 1;
  inside:
    b >>= 1;
    if (b == a) break;
    a = a > b ? a - b : a + count;
  }
  p[0] = a;
  return count;
}
#elif WHICH == 8
/* The compiler sees these callees, so it keeps values in scratch registers across the calls. */
__attribute__((noinline)) static u32 leaf(u32 x, u32 y) { return (x ^ y >> 3) + 77; }
__attribute__((noinline)) static u32 middle(u32 x, u32 y, u32 *p) { return leaf(x, p[1]) + (p[2] = y); }
u32 f(u32 a, u32 b, u32 *p) {
  u32 c = a - b;
  if (a & 1) c += middle(a, c, p);
  return (leaf(b, c) ^ a) + p[3] - c;
}
#elif WHICH == 9
__attribute__((noinline)) static u32 heavy(u32 *p, u32 x) { return stir(p, 2) + stir(p + 4, 3) * x; }
__attribute__((noinline)) static u32 forward(u32 *p, u32 x) { return heavy(p + 1, x ^ 9); }
__attribute__((noinline)) static u32 count(u32 x) { return x > 1 ? count(x >> 3) * 3 + (x & 7) : 1; }
u32 f(u32 a, u32 b, u32 *p) { return forward(p, a) + count(b) * a + b; }
#endif
