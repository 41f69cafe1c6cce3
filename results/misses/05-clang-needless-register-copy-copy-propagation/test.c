char *a(char *b, const char *c) {
  char *s = b;
  while (*b++ = *c++)
    ;
  return s;
}
