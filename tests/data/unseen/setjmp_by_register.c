/* targets: cortex-m0; flags: -mlong-calls */
#include "returns_twice.c"
