/* targets: rv32imac pic32 cortex-m0; flags: -flto -flto-partition=max */
#ifndef OTHER
volatile int in = 5;
int run(void) {
  int sum = 0;
  __attribute__((noinline)) void add(int k) { sum += k; }
  add(in); add(in + 1);
  return sum != 11;
}
#endif
