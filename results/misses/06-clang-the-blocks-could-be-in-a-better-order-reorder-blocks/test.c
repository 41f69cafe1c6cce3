int *a(const int *restrict b, const int *restrict c) {
  const int *q;
  while (*b) {
    q = c;
    while (*q) {
      if (*b != *q)
        break;
      q++;
    }
    if (!*q) {
      return (int *)b;
    }
    b++;
  }
  return 0;
}
