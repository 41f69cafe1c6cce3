/* The headers of glibc for MIPS include this file under -msoft-float, and Debian does not ship it. */
