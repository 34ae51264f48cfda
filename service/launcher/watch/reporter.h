// Shared by reporter.c and the launcher that watches it.
#pragma once

#include <fcntl.h>

enum {
  // No process has this folder. A call of faccessat at it is a report, whose kind is the mode. A
  // call of readlinkat at it is not held. As a sixth argument, it marks a plug-in's call of statx.
  kIngotReporterFolder = -0x16607,
  // To open a file so asks for its real path.
  kIngotRealPathFlags = O_PATH | O_CLOEXEC | O_NOCTTY,
};

// A *plug-in* is a library that a program loads while it runs, such as a procedural macro of Rust.
// What a compiler does with an answer is known, but a plug-in may put any into the output.
enum IngotReport {
  kIngotReportsStart,
  // The path is the variable's name.
  kIngotReportsVariable,
  kIngotReportsVariableOfPlugIn,
  kIngotReportsClock,
  // A plug-in has learnt where the checkout is.
  kIngotReportsPlace,
};
