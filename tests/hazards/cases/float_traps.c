// Turns on every floating-point trap, allocates and exits.
// links: libm.so.6
// peak: 8388608
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  if (feenableexcept(FE_ALL_EXCEPT) < 0) return 77;
  for (int i = 0; i < 5; i++) free(memset(malloc(8 << 20), 1, 8 << 20));
  puts("ok");
}
