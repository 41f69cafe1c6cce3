unsigned f (int unused, unsigned *p)
{
  p[1] = 61u;
  return 61u;
}
