unsigned f (unsigned a, unsigned *p)
{
  unsigned t1 = a + 216;
  p[1] = a + 222;
  p[2] = t1;
  return t1;
}
