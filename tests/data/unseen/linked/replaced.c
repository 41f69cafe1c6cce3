/* The linker puts another `send` in the place of this one, and that reads the arguments which this one ignores. */
#if defined REPLACEMENT
int send(int channel, int flags, int length) { return length; }
#elif defined OTHER
int twice(int, int);
int run(void) { return twice(1, 5) != 16; }
#else
#ifdef ALIAS
__attribute__((noipa)) static int usual(int channel, int flags, int length) { return channel; }
int send(int, int, int) __attribute__((alias("usual")));
#else
__attribute__((noipa)) int send(int channel, int flags, int length) { return channel; }
#endif
int twice(int channel, int n) { return (channel > 0 ? send(channel, 0, n * 3) : send(-channel, 1, n * 3)) + 1; }
#endif
