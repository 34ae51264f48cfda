// Shared by reporter.c and the launcher that watches it.
#pragma once

#include <fcntl.h>

enum {
  // No process has this folder. A call of faccessat at it reports a variable by its name, and with
  // the empty name that a program has started. A call of readlinkat at it is not held.
  kIngotReporterFolder = -0x16607,
  // To open a file so asks for its real path.
  kIngotRealPathFlags = O_PATH | O_CLOEXEC | O_NOCTTY,
};

// Reported in the place of a variable, when a program reads the time of day.
#define INGOT_CLOCK_REPORT "=clock"
