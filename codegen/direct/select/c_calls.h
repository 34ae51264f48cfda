// Calls of C functions, and functions that C calls.
#pragma once

#include "codegen/direct/builder.h"
#include "pipeline/ir/module.h"

namespace ingot::codegen::direct {

// The arguments have each struct's fields in its place, and a struct comes back as its address.
// `types` is needed only for structs.
Operand CallC(Builder& builder, const ir::Foreign& foreign, const ir::TypeTable* types,
              Operands args);

// What a function of the runtime or the C library does beyond a plain call on words.
enum class Callee : uint8_t { kLibrary, kRuntime, kSlowPath, kRuntimeWithResult };
Operand CallHelper(Builder& builder, absl::string_view symbol, Operands args,
                   Callee callee = Callee::kRuntime);

// These build a whole function, which C calls with that prototype.
// It calls an Ingot function. A result that this does not give is 0.
void BuildEntryPoint(Builder& builder, const ir::Foreign& prototype, const ir::TypeTable& types,
                     uint32_t callee, const ir::Signature& signature);
// It is kCoroutineEntry.
void BuildCoroutineEntry(Builder& builder);
// It passes an address to a function of the runtime.
void BuildConstructor(Builder& builder, absl::string_view symbol, Operand address);

}  // namespace ingot::codegen::direct
