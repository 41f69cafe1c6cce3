char *a(char *restrict, const char *restrict);
unsigned int b(const char *);
char *c(char *d, unsigned int n) {
  if (b(0) >= n)
    return 0;
  return a(d, 0);
}
