/* Debian's C library for MIPS is built for hard floats. Its headers serve soft floats too, but ask for this file, which
   would list the functions that such a build lacks. */
