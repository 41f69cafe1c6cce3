void a(register short unsigned int *x) {
  register unsigned short b;
  int i;
  b = 0;
  for (i = 2; 2 < 10 + 3; i++) {
    b |= 1;
    if (b & 2)
      *x |= 1;
    b <<= 1;
    --x;
  }
}
