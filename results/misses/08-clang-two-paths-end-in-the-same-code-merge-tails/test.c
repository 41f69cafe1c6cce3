struct a {
  int *b;
};
enum c { d };
struct e {
  struct a *f;
  enum c g;
};
int h(struct a *f) {
  struct e *b;
  b = (struct e *)f->b;
  if (b == 0 || b->f != f || b->g > d)
    return 1;
  return 0;
}
