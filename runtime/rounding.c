/* The rounding mode, by numbers that are the same on every target. */
#include <fenv.h>

#include "ingot/runtime.h"

static const int kModes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};

void ingot_set_rounding(int32_t mode) {
  if (mode < 0 || mode > 3) ingot_fail("%d is no rounding mode", mode);
  fesetround(kModes[mode]);
}

int32_t ingot_get_rounding(void) {
  int32_t mode = 0;
  while (mode < 3 && kModes[mode] != fegetround()) ++mode;
  return mode;
}
