/* targets: arm9 cortex-m0 */
/* A vector comes back in four registers, two of which the ABI otherwise uses for arguments. */
typedef int four __attribute__((vector_size(16)));
#ifndef OTHER
four spread(int x) { return (four){x, x + 1, x * 4, x ^ 9}; }
#else
four spread(int);
int run(void) { const four v = spread(3); return v[2] != 12 || v[3] != 10; }
#endif
