/* Runs trials for tests/isa/emulator.cpp. Returning from a signal loads every register and jumps, and the next signal
   saves every register, so the instruction under test needs no code around it but an illegal instruction.

   `table` holds the number of 32-bit pieces in a state, where each lies in a signal's context, and the states. Each state is
   replaced by the one that its trial ends in, and then all from `slots` to `end_of_table` is written out. */

typedef unsigned long word;

extern char slots[];
extern unsigned table[], end_of_table[];

#if defined(__mips__)
enum { kExit = 4001, kWrite = 4004, kAction = 4194, kStack = 4206, kMaskBytes = 16 };
#define CALL "syscall", "$2", "$2", "$4", "$5", "$6", "$7"
#define ILLEGAL "break"
#define ACTION(handler) {0x08000008, handler}
#define STACK(base, size) {base, size, 0}
#else
#define ACTION(handler) {handler, 0x08000004}
#define STACK(base, size) {base, 0, size}
#if defined(__riscv)
enum { kExit = 93, kWrite = 64, kAction = 134, kStack = 132, kMaskBytes = 8 };
#define CALL "ecall", "a7", "a0", "a0", "a1", "a2", "a3"
#define ILLEGAL "unimp"
#elif defined(__arm__)
enum { kExit = 1, kWrite = 4, kAction = 174, kStack = 186, kMaskBytes = 8 };
#define CALL "svc 0", "r7", "r0", "r0", "r1", "r2", "r3"
#define ILLEGAL "udf #0"
#else
enum { kExit = 118, kWrite = 13, kAction = 226, kStack = 224, kMaskBytes = 8 };
#define CALL "syscall", "a2", "a2", "a6", "a3", "a4", "a5"
#define ILLEGAL "ill"
/* QEMU leaves SAR out of the context, and nothing here shifts by it. */
#define SAVE_MORE(context) __asm__ volatile("rsr.sar %0" : "=r"(*(unsigned*)(context + 40)))
#define LOAD_MORE(context) __asm__ volatile("wsr.sar %0" : : "r"(*(unsigned*)(context + 40)))
#endif
#endif

#ifndef SAVE_MORE
#define SAVE_MORE(context)
#define LOAD_MORE(context)
#endif

#define DEFINE_CALL(...) DEFINE_CALL_WITH(__VA_ARGS__)
#define DEFINE_CALL_WITH(instruction, in_number, in_result, in_a, in_b, in_c, in_d)                     \
  __attribute__((noipa)) static int call(word number, word a, word b, word c, word d) {                 \
    register word n __asm__(in_number) = number;                                                        \
    register word w __asm__(in_a) = a, x __asm__(in_b) = b, y __asm__(in_c) = c, z __asm__(in_d) = d;   \
    register int result __asm__(in_result);                                                             \
    __asm__ volatile(instruction : "=r"(result), "+r"(z) : "r"(n), "r"(w), "r"(x), "r"(y) : "memory");  \
    return result;                                                                                      \
  }
DEFINE_CALL(CALL)

static unsigned* running;

static void finish(void) {
  for (char* at = slots; at < (char*)end_of_table;) {
    const int written = call(kWrite, 1, (word)at, (char*)end_of_table - at, 0);
    if (written <= 0) call(kExit, 1, 0, 0, 0);
    at += written;
  }
  call(kExit, 0, 0, 0, 0);
}

static void step(int signal, void* details, char* context) {
  const unsigned words = table[0];
  const unsigned* const places = table + 1;
  SAVE_MORE(context);
  for (unsigned i = 0; i < words && running; ++i) running[i] = *(unsigned*)(context + places[i]);
  running = (running ? running : table + 1) + words;
  if (running == end_of_table) finish();
  for (unsigned i = 0; i < words; ++i) *(unsigned*)(context + places[i]) = running[i];
  LOAD_MORE(context);
}

void _start(void) {
  /* A section of its own lies where no trial's stack pointer will. */
  static char room[1 << 14] __attribute__((aligned(16), section(".room")));
  static const word stack[] = STACK((word)room, sizeof room);
  static const word action[8] = ACTION((word)step);
  call(kStack, (word)stack, 0, 0, 0);
  for (unsigned signal = 4; signal <= 11; ++signal) call(kAction, signal, (word)action, 0, kMaskBytes);
  __asm__ volatile(ILLEGAL);
}
