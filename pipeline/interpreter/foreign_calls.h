// Calls between the interpreted program and C.
#pragma once

#include <ffi.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "pipeline/interpreter/machine.h"
#include "pipeline/support/subprocess.h"
#include "runtime/interpreted/host.h"

namespace ingot::ir::interpreter {

// The machine must outlive it. Thread-compatible.
class ForeignCalls {
 public:
  explicit ForeignCalls(Machine& machine);
  ~ForeignCalls();

  // Loads the libraries. The program runs on the native stack below `stack_base`.
  absl::Status Open(void* stack_base);

  // These stop the machine if there is no such symbol, unless it is weak and is not called.
  void* Address(ForeignId foreign, bool is_called = false);
  Word Call(ForeignId foreign, absl::Span<const Word> arguments);

  // Marks what C has rooted.
  void MarkRoots();
  void ReportCollection() const {
    if (observer_ != nullptr) observer_();
  }

 private:
  struct Prototype;
  struct Callback;

  void MakeHost(void* stack_base);
  void* FindSymbol(const std::string& symbol);
  void* MakeCallback(FunctionId function);

  Machine& machine_;
  const Module& module_ = machine_.module();
  IngotHost host_ = {};
  std::vector<std::string> arguments_ = machine_.options().arguments;  // C may write to them.
  std::vector<char*> argument_pointers_ = ArgumentVector(arguments_);
  std::vector<void*> libraries_;
  IdVector<ForeignId, void*> addresses_;
  IdVector<ForeignId, std::unique_ptr<Prototype>> prototypes_;
  IdVector<FunctionId, std::unique_ptr<Callback>> callbacks_;
  std::vector<IngotRef*> roots_, global_roots_;
  void (*observer_)() = nullptr;
};

}  // namespace ingot::ir::interpreter
