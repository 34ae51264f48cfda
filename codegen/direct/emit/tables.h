// The tables that describe a function's code to unwinders, debuggers, profilers and traps.
#pragma once

#include "codegen/direct/emit/emitter.h"
#include "codegen/units/source_scopes.h"

namespace ingot::codegen::direct {

// In unwinding.cc. The table is right at every instruction.
void WriteUnwinding(const Emitted& code, const RegisterFile& registers, ObjectWriter& object);
// The places of an IngotTrace, to which the merger adds the names.
void WriteTrace(const Emitted& code, ObjectWriter& object);

// In dwarf.cc. A compilation unit of DWARF 4, with lines and inlined functions.
void WriteDebugInfo(const Emitted& code, absl::Span<const Location> locations,
                    const SourceScopes& scopes, const ir::Module& module, ObjectWriter& object);

}  // namespace ingot::codegen::direct
