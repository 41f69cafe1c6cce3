/* Runs main() while a timer interrupts it every few hundred instructions. The handler overwrites the stack beyond the
   stack pointer, and keeps a sum that is checked at the end. */
#include "check.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

#if defined(__mips__)
#define HANDLER __attribute__((interrupt, keep_interrupts_masked))
static inline void set_timer(uint32_t ticks) {
  uint32_t now;
  __asm__ volatile("mfc0 %0, $9" : "=r"(now));
  __asm__ volatile("mtc0 %0, $11" : : "r"(now + 300 + 16 * ticks));
}
static void allow_timer(int is_on) { __asm__ volatile("mtc0 %0, $12; ehb" : : "r"(is_on ? 0x8001 : 0) : "memory"); }
static void host(int service, int a, const char *b, int c) {
  __asm__ volatile("move $25, %0; move $4, %1; move $5, %2; move $6, %3; sdbbp 1"
                   : : "r"(service), "r"(a), "r"(b), "r"(c) : "$2", "$3", "$4", "$5", "$6", "$25", "memory");
}
void write_out(const char *text, size_t length) { host(5, 1, text, length); }
static void stop(void) { host(1, 0, 0, 0); }

#elif defined(__riscv)
#define HANDLER __attribute__((interrupt))
static inline void set_timer(uint32_t ticks) { REGISTER(0x2004000) = REGISTER(0x200bff8) + 25 + ticks; }
static void allow_timer(int is_on) {
  REGISTER(0x2004004) = 0;
  __asm__ volatile("csrw mie, %0; csrsi mstatus, 8" : : "r"(is_on << 7) : "memory");
}
void write_out(const char *text, size_t length) {
  while (length--) *(volatile char *)0x10000000 = *text++;
}
static void stop(void) { REGISTER(0x100000) = 0x5555; }

#elif __ARM_ARCH_PROFILE == 'M'
#define HANDLER
static inline void set_timer(uint32_t ticks) { REGISTER(0xe000e014) = 60 + 3 * ticks; }
static void allow_timer(int is_on) { REGISTER(0xe000e010) = is_on ? 7 : 0; }
static void host(int service, const void *parameter) {
  __asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xab" : : "r"(service), "r"(parameter) : "r0", "r1", "memory");
}
void write_out(const char *text, size_t length) {
  while (length--) host(3, text++);
}
static void stop(void) { host(0x18, (const void *)0x20026); }

#elif defined(__arm__)
#pragma GCC target("arm")
#define HANDLER __attribute__((interrupt("IRQ")))
static inline void set_timer(uint32_t ticks) {
  REGISTER(0x101e200c) = 0;
  REGISTER(0x101e2000) = 3 + ticks / 8;
  REGISTER(0x101e2008) = 0xa3;
}
static void allow_timer(int is_on) {
  REGISTER(0x10140010) = 1 << 4;
  __asm__ volatile("msr cpsr_c, %0" : : "r"(is_on ? 0x53 : 0xd3) : "memory");
}
void write_out(const char *text, size_t length) {
  while (length--) REGISTER(0x101f1000) = *text++;
}
static void stop(void) { __asm__ volatile("mov r0, #0x18; mov r1, %0; svc 0x123456" : : "r"(0x20026) : "r0", "r1"); }

#elif defined(__XTENSA__)
#define HANDLER
static inline void set_timer(uint32_t ticks) {
  uint32_t now;
  __asm__ volatile("rsr.ccount %0" : "=r"(now));
  __asm__ volatile("wsr.ccompare0 %0" : : "r"(now + 100 + 4 * ticks));
}
static void allow_timer(int is_on) {
  __asm__ volatile("wsr.intenable %0; wsr.ps %1; rsync" : : "r"(is_on << 6), "r"(0x20) : "memory");
}
static void host(int service, int a, const char *b, int c) {
  __asm__ volatile("mov a2, %0; mov a3, %1; mov a4, %2; mov a5, %3; simcall"
                   : : "r"(service), "r"(a), "r"(b), "r"(c) : "a2", "a3", "a4", "a5", "memory");
}
void write_out(const char *text, size_t length) { host(4, 1, text, length); }
static void stop(void) { host(1, 0, 0, 0); }
#endif

#if defined(__arm__) && __ARM_ARCH_PROFILE != 'M'
uint32_t *interrupted_stack(void);
#else
static inline uint32_t *interrupted_stack(void) {
  register uint32_t *pointer __asm__("sp");
  return pointer;
}
#endif

static uint32_t interrupts, sum;

/* A multiplication would be shorter than the shifts that GCC makes of this. */
static inline uint32_t next_sum(uint32_t x) { return x * 42 + (x >> 7) + 1; }

HANDLER void on_timer(void) {
  volatile uint32_t *const beyond = interrupted_stack() - 16;
  for (int i = 0; i < 16; ++i) beyond[i] = 0xdeadbeef;
  sum = next_sum(sum);
  ++interrupts;
  set_timer(sum & 15);
}

int main(void);

void run(void) {
  set_timer(0);
  allow_timer(1);
  main();
  allow_timer(0);
  uint32_t expected = 0;
  for (uint32_t i = 0; i < interrupts; ++i) expected = next_sum(expected);
  CHECK(sum == expected);
  CHECK(interrupts >= 100);
  show("failures", failures);
  stop();
}
