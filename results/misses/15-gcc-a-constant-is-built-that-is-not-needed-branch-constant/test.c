void g (void);

void f (unsigned a)
{
  if (255u >= a)
    g ();
}
