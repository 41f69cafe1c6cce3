int a(const char *s) {
  if (s == 0 || *s == '\0')
    return 0;
  return 1;
}
