unsigned f (unsigned a, unsigned *p)
{
  if (a < 256)
    p[-1] = 0;
  return 256u;
}
