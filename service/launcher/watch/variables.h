// Shared by variables.c and the launcher that watches it.
#pragma once

// A call of faccessat at this folder, which no process has, reports a variable by its name. The
// empty name says that a program has started.
enum { kIngotVariableFolder = -0x16607 };
