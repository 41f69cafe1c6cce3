/* Starts a program that uses newlib or picolibc under QEMU's user mode, and gives those libraries what they ask of an
   operating system. There are no files, and a signal ends the program. */

#include <stdio.h>
#include <stdlib.h>

extern int main(int, char **, char **);
extern void __libc_init_array(void);

enum call { CALL_EXIT, CALL_WRITE };

static long call_linux(enum call call, long first, long second, long third) {
#if defined(__arm__)
  register long a __asm__("r0") = first, b __asm__("r1") = second, c __asm__("r2") = third;
  register long number __asm__("r3") = call == CALL_EXIT ? 1 : 4;
  __asm__ volatile("push {r7}\n movs r7, r3\n svc 0\n pop {r7}" : "+r"(a) : "r"(b), "r"(c), "r"(number) : "cc", "memory");
  return a;
#elif defined(__riscv)
#ifdef __riscv_32e
#define NUMBER "t0"
#else
#define NUMBER "a7"
#endif
  register long a __asm__("a0") = first, b __asm__("a1") = second, c __asm__("a2") = third;
  register long number __asm__(NUMBER) = call == CALL_EXIT ? 93 : 64;
  __asm__ volatile("ecall" : "+r"(a) : "r"(b), "r"(c), "r"(number) : "memory");
  return a;
#elif defined(__XTENSA__)
  register long a __asm__("a6") = first, b __asm__("a3") = second, c __asm__("a4") = third;
  register long number __asm__("a2") = call == CALL_EXIT ? 118 : 13;
  __asm__ volatile("syscall" : "+r"(number) : "r"(a), "r"(b), "r"(c) : "memory");
  return number;
#endif
}

void _exit(int status) {
  for (;;) call_linux(CALL_EXIT, status, 0, 0);
}

static void *grow_heap(long bytes) {
  static char heap[1 << 24] __attribute__((aligned(16)));
  static size_t used;
  if (used + bytes > sizeof heap) return (void *)-1;
  used += bytes;
  return heap + used - bytes;
}

#ifdef __PICOLIBC__
static int put(char c, FILE *file) { return call_linux(CALL_WRITE, 1, (long)&c, 1) == 1 ? (unsigned char)c : EOF; }
static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;
void *sbrk(long bytes) { return grow_heap(bytes); }
__attribute__((weak)) int getpid(void) { return 1; }
__attribute__((weak)) int kill(int process, int signal) { _exit(128 + signal); }
#else
int _write(int file, const char *text, int length) { return call_linux(CALL_WRITE, file, (long)text, length); }
void *_sbrk(long bytes) { return grow_heap(bytes); }
int _kill(int process, int signal) { _exit(128 + signal); }
void _init(void) {}
void _fini(void) {}
void *__dso_handle;
#endif

void _start(void) {
  static char *arguments[] = {"test", NULL};
#ifdef __riscv
  /* picolibc keeps errno in thread-local storage. */
  static char thread[1 << 12] __attribute__((aligned(64)));
  __asm__ volatile("mv tp, %0" : : "r"(thread));
#endif
  __libc_init_array();
  exit(main(1, arguments, arguments + 1));
}
