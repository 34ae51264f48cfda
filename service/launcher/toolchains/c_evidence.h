// What a watched run of GCC or Clang depends on, and how a root of its checkout can reach it.
#pragma once

#include "service/launcher/source_cache.h"
#include "service/launcher/toolchains/c_arguments.h"
#include "service/launcher/watch/trace.h"

namespace ingot::launcher {

// See Invocation::Judge.
Evidence JudgeCCompile(const CCommand& command, const Trace& trace, const Checkout& checkout,
                       SourceCache& cache, Outcome& outcome);

// Runs the preprocessor. A path can shape an object without being in it, as in sizeof(__FILE__),
// but not without being in the preprocessed source.
bool RootsStayOutOfTokens(const CCommand& command, const Checkout& checkout);

}  // namespace ingot::launcher
