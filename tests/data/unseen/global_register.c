/* targets: rv32imac pic32 arm9 esp8266 */
struct frame { struct frame *prev; int id; };
#if __riscv
register struct frame *top asm("s5");
#elif __mips__
register struct frame *top asm("$22");
#elif __arm__
register struct frame *top asm("r9");
#else
register struct frame *top asm("a14");
#endif
int work(void), other(void);
#ifndef OTHER
int scoped(int id) {
  struct frame f = { top, id };
  top = &f;
  int r = id ? work() : other();
  top = f.prev;
  return r;
}
#else
int scoped(int);
int work(void) { return top->id; }
int other(void) { return -1; }
int run(void) { static struct frame root = { 0, 1 }; top = &root; return scoped(42) != 42; }
#endif
