// What the commands do for WebAssembly beyond compiling it: they name the modules, write headers,
// check the imports at the link, and pass grants to the program.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "pipeline/formats/wasm/reader.h"
#include "pipeline/support/flags.h"

namespace ingot::v1 {
class CompileRequest;
class Input;
}  // namespace ingot::v1

namespace ingot::client {

struct WasmImport : formats::WasmOutline::Import {
  std::string file;
  // The file of the library that it names, if that does not export it.
  std::string lacking_library;

  // Says that nothing provides it, and what could.
  absl::Status Unresolved() const;
};

class WasmInputs {
 public:
  // What becomes of the modules.
  enum class Use { kApart, kLinkedWithC, kLinkedAlone };

  void Declare(Flags& flags);

  // Makes a library of each module that is no program. It is named for its file.
  absl::Status Prepare(v1::CompileRequest& request, Use use, bool wants_header);

  // After Prepare.
  bool empty() const { return is_empty_; }
  const std::string& header() const { return header_; }
  const std::vector<WasmImport>& imports() const { return imports_; }

 private:
  // `exports` are those of each module.
  absl::Status MatchLibraries(const std::vector<v1::Input*>& modules,
                              const std::vector<std::set<std::string>>& exports);

  std::string library_name_;
  bool is_empty_ = true;
  std::string header_;
  std::vector<WasmImport> imports_;
};

// The flags --dir and --env.
class WasiGrants {
 public:
  void Declare(Flags& flags);
  // A usage error if there are some, but no module to take them.
  absl::Status Check(bool has_wasm) const;

  // Settings of the runtime, each with its value.
  const std::vector<std::pair<std::string, std::string>>& settings() const { return settings_; }
  // Puts them into the arguments of a program, which may start with settings of their own.
  void AddTo(std::vector<std::string>& arguments) const;

 private:
  std::vector<std::pair<std::string, std::string>> settings_;
};

}  // namespace ingot::client
