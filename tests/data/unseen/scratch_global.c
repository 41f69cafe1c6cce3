/* targets: rv32imac */
/* A global register variable in a scratch register is a result of every function that sets it. */
register int status asm("t3");
#ifndef OTHER
int halve(int x) { status = x & 1; return x >> 1; }
#else
int halve(int);
int run(void) { status = 0; return halve(7) != 3 || status != 1; }
#endif
