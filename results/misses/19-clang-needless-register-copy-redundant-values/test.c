unsigned int a(const char *b, unsigned int n) {
  const char *c = b;
  while (n-- > 0 && *b)
    b++;
  return b - c;
}
