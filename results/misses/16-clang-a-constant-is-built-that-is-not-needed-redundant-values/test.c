unsigned a(unsigned *b, const unsigned char *c, unsigned d) {
  unsigned e, f;
  e = *b;
  f = 0;
  while (f < d && e < 4) {
    if (c == e < 0)
      e++;
    f++;
  }
  return f;
}
