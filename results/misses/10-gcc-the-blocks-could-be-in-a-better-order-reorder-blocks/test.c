int *a(int *restrict b, const int *restrict c) {
  while (*b)
    b++;
  while (*c)
    *b++ = *c++;
  return b;
}
