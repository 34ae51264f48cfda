/* How a program ends when the runtime cannot go on. The interpreter shares it. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ingot/runtime.h"

void ingot_fail(const char* format, ...) {
  fflush(stdout);
  va_list rest;
  va_start(rest, format);
  fputs("ingot: ", stderr);
  vfprintf(stderr, format, rest);
  fputc('\n', stderr);
  va_end(rest);
  exit(1);
}
