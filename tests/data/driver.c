/* Calls each function of `functions` on many arguments, and prints a checksum of its results and of memory. */

typedef unsigned long long (*function)(unsigned, unsigned, unsigned *);
extern const function functions[];
unsigned shared[4];
static unsigned calls;

unsigned outside(unsigned a, unsigned b) {
  calls = calls * 31 + a - b + shared[1];
  shared[2] += a;
  return a ^ b >> 3;
}

static void system_call(int number, unsigned a, const void *b, unsigned c) {
#ifdef __mips__
  __asm__ volatile("move $2, %0; move $4, %1; move $5, %2; move $6, %3; syscall"
                   : : "r"(number ? 4004 : 4001), "r"(a), "r"(b), "r"(c) : "$2", "$3", "$4", "$5", "$6", "$7", "memory");
#elif defined __arm__
  register unsigned r0 __asm__("r0") = a, r1 __asm__("r1") = (unsigned)b, r2 __asm__("r2") = c, r3 __asm__("r3") = number ? 4 : 1;
  __asm__ volatile("mov ip, r7; movs r7, r3; svc 0; mov r7, ip" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r3) : "ip", "cc", "memory");
#elif defined __XTENSA__ || defined __xtensa__
  __asm__ volatile("mov a2, %0; mov a6, %1; mov a3, %2; mov a4, %3; syscall"
                   : : "r"(number ? 13 : 118), "r"(a), "r"(b), "r"(c) : "a2", "a3", "a4", "a6", "memory");
#else
#ifdef __riscv_32e
#define NUMBER "t0"
#else
#define NUMBER "a7"
#endif
  __asm__ volatile("mv " NUMBER ", %0; mv a0, %1; mv a1, %2; mv a2, %3; ecall"
                   : : "r"(number ? 64 : 93), "r"(a), "r"(b), "r"(c) : "a0", "a1", "a2", NUMBER, "memory");
#endif
}

void start(void) {
  static const unsigned edges[] = {0, 1, 2, 7, 31, 32, 255, 256, 0x7fff, 0x8000, 0x7fffffff, 0x80000000, 0xfffffffe,
                                   0xffffffff, 0x12345678, 0x9e3779b1, 1000, 0xffff0000};
  enum { count = sizeof edges / sizeof *edges };
  for (const function *f = functions; *f; f++) {
    unsigned sum = 0;
    for (unsigned i = 0; i < count; i++) for (unsigned j = 0; j < count; j++) {
      const unsigned long long result = (*f)(edges[i], edges[j], shared + j % 2);
      sum = sum * 69069 + (unsigned)result + (unsigned)(result >> 32) * 3 + shared[0] + shared[1] * 5 + shared[2] + calls;
    }
    system_call(1, 1, &sum, sizeof sum);
  }
  system_call(0, 0, 0, 0);
}
