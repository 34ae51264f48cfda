// How the text form spells names and strings, for its reader and its writers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"
#include "pipeline/ir/module.h"

namespace ingot::formats {

// This primitive's name is not reserved: a module may give it to a type of its own, which hides it.
inline constexpr absl::string_view kVectorWord = ir::kPrimitiveNames[ir::kV128.index];

std::optional<ir::TypeId> FindPrimitive(absl::string_view word);

// The word that starts a type of this kind, and the kind that a word starts. Not for primitives.
absl::string_view TypeKeyword(ir::TypeKind kind);
std::optional<ir::TypeKind> FindTypeKeyword(absl::string_view word);

// The operation that a global's initializer is written as; empty for values and bytes.
absl::string_view InitializerKeyword(ir::Global::Kind kind);
std::optional<ir::Global::Kind> FindInitializerKeyword(absl::string_view word);

// Such an immediate is written as `@name`, with the operands in parentheses.
constexpr bool IsCallee(ir::Immediate kind) {
  return kind == ir::Immediate::kFunction || kind == ir::Immediate::kForeign;
}
// Whether a terminator's first edge is written after `to`, or left for the next line.
inline bool GoesOn(ir::Op op) { return ir::InfoOf(op).edge_count > 0 && op != ir::Op::kJump; }

inline bool IsNameByte(char byte) {
  return absl::ascii_isalnum(byte) || byte == '_' || byte == '.';
}
// Whether the name of a type or a variant must be quoted, not to be taken for syntax.
bool IsReservedWord(absl::string_view word);

std::string Quoted(absl::string_view bytes);
// These quote the name only if they must.
std::string WithSigil(char sigil, absl::string_view name);
std::string BareName(absl::string_view name);

// Leaves the first of equal names alone, and gives the others a suffix. Empty names stay.
void MakeUnique(std::vector<std::string>& names);

}  // namespace ingot::formats
