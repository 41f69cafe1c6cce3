enum a { b, c };
int d(int, void(void), void *, void *);
int e(void *f, void *g) { return d(c, f, g, 0); }
