/* Control flow that compilers turn into tables, pools and jumps through registers. */
extern int other(int);
extern void give_up(void) __attribute__((noreturn));
extern void rarely(int) __attribute__((cold));
extern int counter;

int choose(int x, int y) {
  switch (x) {
    case 0: return y + 1;
    case 1: return other(y) * 3;
    case 2: return y ^ 0x12345;
    case 3: ++y; /* fall through */
    case 4: return other(y + 2) + counter;
    case 6: return y << 3;
    default: give_up();
  }
}

int interpret(const unsigned char* code) {
  static void* const actions[] = {&&add, &&triple, &&stop};
  int sum = 0;
  goto* actions[*code++];
add:
  ++sum;
  goto* actions[*code++];
triple:
  sum = other(sum * 3);
  goto* actions[*code++];
stop:
  return sum;
}

void copy_unrolled(volatile char* to, const char* from, unsigned count) {
  unsigned turns = (count + 3) / 4;
  switch (count % 4) {
    case 0:
      do {
        *to = *from++; /* fall through */
        case 3:
          *to = *from++; /* fall through */
        case 2:
          *to = *from++; /* fall through */
        case 1: *to = *from++;
      } while (--turns > 0);
  }
}

int pause(int x) {
  int y = x * 5;
  __asm__ volatile("nop\n\tnop" ::: "memory");
  if (x == 7) __builtin_trap();
  return y + other(x);
}

int recover(int x, int (*next)(int)) {
  int y = next(x);
  if (y < 0) {
    rarely(y);
    y = other(y * 3) + x;
  }
  return y + x;
}
