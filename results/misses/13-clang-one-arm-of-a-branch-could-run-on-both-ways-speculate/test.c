void *a(void *restrict b, const void *restrict c, int d, unsigned int e) {
  void *f = 0;
  char *g = b;
  char h = d & 0xff;
  while (e--) {
    if ((*g++ = *(char *)c++) == h) {
      f = g;
      break;
    }
  }
  return f;
}
