// Reads the stored forms of the IR into verified modules, and writes them. docs/ir.md describes the
// forms. Every function here is thread-safe, and keeps no reference to its arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "pipeline/ir/module.h"
#include "pipeline/support/executor.h"

namespace ingot::v1 {
class Module;
}  // namespace ingot::v1

namespace ingot::formats {

// Of the text and protobuf forms. A newer one is refused.
inline constexpr uint32_t kFormatVersion = 1;
// The usual limit on a module. Larger input is refused with kResourceExhausted before it is read.
inline constexpr size_t kMaxInputBytes = size_t{512} << 20;
// How deep the text form may nest types.
inline constexpr uint32_t kMaxNesting = 200;

// A value of ingot.v1.Format, without the header of the service's schema. Only a format that code
// asks for by name needs to be listed here; input_formats.h has them all.
enum class Format : int { kText = 1, kProtobuf = 2, kSsa2 = 3, kWasm = 7 };

inline SerialExecutor serial_executor;  // It has no state.

struct ReadOptions {
  // Verifies the functions in parallel, and can cancel the read. Never null.
  Executor* executor = &serial_executor;
  // In the text form, gives each function and instruction that states no position its own place in
  // the file. The module then depends on the file's name and layout.
  bool own_positions = false;
  // The latest version of the runtime's ABI whose calls a translation may use.
  uint32_t runtime_abi = 1;
  // Makes a WebAssembly module a library of this name. Without one it is a program.
  std::string library_name;
};

// `file` is only a name for messages. Bad input gives kInvalidArgument, with a Diagnostic that
// DiagnosticOf() recovers.
absl::StatusOr<ir::Module> ReadModule(Format format, absl::string_view file,
                                      absl::string_view contents, const ReadOptions& options = {});
absl::StatusOr<ir::Module> ReadModule(absl::string_view file, const v1::Module& message,
                                      const ReadOptions& options = {});

// The writers take a module that verifies, at any stage. Reading their output gives the same module
// but for the numbering of types and values, and names that had to be made unique. printer.h
// writes single functions and instructions.
std::string WriteText(const ir::Module& module);
std::string WriteProtobuf(const ir::Module& module);
void WriteMessage(const ir::Module& module, v1::Module& message);

}  // namespace ingot::formats
