#include "pipeline/formats/ssa2/reader.h"

#include <utility>

#include "pipeline/formats/ssa2/constructor_order.h"
#include "pipeline/formats/ssa2/functions.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats {
namespace {

// The result means nothing if an error was reported, or the executor is cancelled.
ir::Module Translate(absl::string_view text, FirstError& error, SourceMap& source_map,
                     Executor& executor) {
  ssa2::Program program = ssa2::Parse(text, error);
  if (error.failed()) return {};
  ssa2::OrderConstructors(program);
  ssa2::Declarations declarations(program, error, source_map);
  ssa2::TranslateFunctions(declarations);
  ir::Module& module = declarations.module();
  if (!error.failed()) error.Check(ir::VerifyDeclarations(module));
  if (!error.failed()) error.Check(ir::VerifyBodies(module, executor));
  return std::move(module);
}

}  // namespace

absl::StatusOr<ir::Module> ReadSsa2(absl::string_view file, absl::string_view text,
                                    const ReadOptions& options) {
  text = WithoutByteOrderMark(text);
  Executor& executor = *options.executor;
  FirstError error;
  SourceMap source_map;
  ir::Module module = Translate(text, error, source_map, executor);
  INGOT_RETURN_IF_ERROR(error.Result(
      executor, [&](const ReadError& fault) { return source_map.Locate(fault, file, text); }));
  executor.ParallelFor(module.functions.size(), [&](size_t index) {
    ssa2::FuseOverflowChecks(module.functions[ir::FunctionId(index)]);
  });
  if (options.runtime_abi >= 2) ssa2::StartThreadsOnOwnStacks(module);
  return module;
}

}  // namespace ingot::formats
