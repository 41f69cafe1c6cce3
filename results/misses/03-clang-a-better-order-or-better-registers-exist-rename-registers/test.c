void g (unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned);

void f (unsigned a, unsigned b, unsigned c, unsigned d)
{
  unsigned t2 = (unsigned) *(unsigned char *) a;
  unsigned t5 = (unsigned) ((int) (t2 - b) >> 8);
  unsigned t6 = (unsigned) ((int) (b - t2) >> 8);
  g (a | (d & (t5 - t6)), a + 1, (c | t6) | t5, a, b, c, d);
}
