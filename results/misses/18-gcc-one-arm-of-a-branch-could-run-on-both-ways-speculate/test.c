int *a(const int *s, const int *b) {
  const int *q;
  while (*s) {
    q = b;
    while (*q) {
      if (*s == *q) {
        return (int *)s;
      }
      q++;
    }
    s++;
  }
  return 0;
}
