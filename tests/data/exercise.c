/* A program that needs no library, and prints a word for each kind of code that a compiler makes. */

typedef unsigned char u8;
typedef unsigned u32;
typedef unsigned long long u64;
#define APART __attribute__((noinline))

static int system_call(int number, int a, const void *b, int c) {
#if defined __mips__
  register int n __asm__("$2") = number, x __asm__("$4") = a, y __asm__("$5") = (int)b, z __asm__("$6") = c;
  __asm__ volatile("syscall" : "+r"(n) : "r"(x), "r"(y), "r"(z) : "$7", "memory");
  return n;
#define EXIT 4001
#define WRITE 4004
#elif defined __riscv
#ifdef __riscv_32e
#define NUMBER "t0"
#else
#define NUMBER "a7"
#endif
  register long n __asm__(NUMBER) = number, x __asm__("a0") = a, y __asm__("a1") = (long)b, z __asm__("a2") = c;
  __asm__ volatile("ecall" : "+r"(x) : "r"(n), "r"(y), "r"(z) : "memory");
  return x;
#define EXIT 93
#define WRITE 64
#elif defined __arm__
  register int n __asm__("r3") = number, x __asm__("r0") = a, y __asm__("r1") = (int)b, z __asm__("r2") = c;
  __asm__ volatile("push {r7}\n\tmov ip, r3\n\tmov r7, ip\n\tsvc 0\n\tpop {r7}"
                   : "+r"(x) : "r"(n), "r"(y), "r"(z) : "ip", "memory");
  return x;
#define EXIT 1
#define WRITE 4
#else
  int result;
  int words[4];
  words[0] = number, words[1] = a, words[2] = (int)b, words[3] = c;
  __asm__ volatile("mov a5, %1\n\tl32i a2, a5, 0\n\tl32i a6, a5, 4\n\tl32i a3, a5, 8\n\tl32i a4, a5, 12\n\t"
                   "syscall\n\tmov %0, a2"
                   : "=r"(result) : "r"(words) : "a2", "a3", "a4", "a5", "a6", "memory");
  return result;
#define EXIT 118
#define WRITE 13
#endif
}

static volatile u32 seed = 0x9e3779b9;
static short table[64];
static const signed char deltas[] = {-128, -3, 0, 7, 127, -1, 64, 19};
static int written;

APART static void show(u32 value) {
  char text[9];
  for (int i = 0; i < 8; ++i) text[i] = "0123456789abcdef"[value >> (28 - 4 * i) & 15];
  text[8] = '\n';
  written += system_call(WRITE, 1, text, 9);
}

#if defined __riscv && !defined __riscv_mul
__attribute__((used)) u32 __mulsi3(u32 a, u32 b) {
  u32 product = 0;
  for (; b != 0; b >>= 1, a <<= 1) product += b & 1 ? a : 0;
  return product;
}
#endif

APART static u32 next(void) {
  u32 x = seed;
  x ^= x << 13, x ^= x >> 17, x ^= x << 5;
  return seed = x;
}

APART static u32 choose(u32 kind, u32 a, u32 b) {
  switch (kind) {
    case 0: return a * b;
    case 1: return (int)a >> (b & 31);
    case 2: return a << (b & 31) | a >> (-b & 31);
    case 3: return (int)a < (int)b ? a - b : b ^ 0x12345678;
    case 4: return a > b ? 0xffff0fff : a & ~b;
    case 5: return (short)a * (short)b;
    case 6: return (u8)a + (signed char)b;
    case 7: return (((u64)a << 32 | b) + ((u64)b << 20) - a) >> 17;
    case 8: return a >> 24 | a << 24 | (a & 0xff00) << 8 | (a >> 8 & 0xff00);
    default: return (int)a < 0 ? -a : a;
  }
}

APART static u32 deep(u32 depth, u32 a, u32 b) {
  if (depth == 0) return a ^ b;
  const u32 inner = deep(depth - 1, b + depth, a * 3);
  return (inner << 1 | inner >> 31) ^ a ^ (b >> 3);
}

APART u32 many(u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 g, u32 h, u32 i, u32 j) {
  return a + 2 * b - c + (d ^ e) + (f & g) + 5 * h - (i | j);
}

static u32 twice(u32 x) { return x + x; }
static u32 inverse(u32 x) { return ~x; }
static u32 (*volatile const steps[])(u32) = {twice, inverse};

#if defined __riscv_flen || defined __ARM_FP
APART static u32 floats(int n) {
  union { float value; u32 bits; } sum = {0.1f};
  for (int i = 1; i < n; ++i) sum.value = sum.value * 0.99f + (float)(int)next() / (float)i;
#if __riscv_flen == 64 || __ARM_FP & 8
  sum.value = (float)((double)sum.value / 3.0 + 1e-3 * n);
#endif
  return sum.bits + (sum.value < 0.0f) + (u32)(int)(sum.value / 4096.0f);
}
#endif

int run(void) {
  u32 sum = 0;
  for (u32 kind = 0; kind < 10; ++kind) {
    for (int i = 0; i < 20; ++i) {
      const u32 a = next();
      sum = sum * 31 + choose(kind, a, next());
    }
    show(sum);
  }
  for (int i = 0; i < 64; ++i) table[i] = (short)(next() >> 7) + deltas[i & 7];
  for (int i = 1; i < 64; ++i) {
    for (int j = i; j > 0 && table[j - 1] > table[j]; --j) {
      const short kept = table[j];
      table[j] = table[j - 1], table[j - 1] = kept;
    }
  }
  for (int i = 0; i < 64; ++i) sum = steps[i & 1](sum) + table[i];
  show(sum);
  show(deep(150, sum, next()));
  show(many(sum, 2, seed, 4, 5, sum >> 3, seed >> 2, 8, 9, sum << 4));
#if defined __riscv_flen || defined __ARM_FP
  show(floats(40));
#endif
  return written & 63;
}

void _start(void) { system_call(EXIT, run(), 0, 0); }
