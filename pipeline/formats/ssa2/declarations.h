// The module that an SSA2 program turns into, apart from the bodies of its functions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "pipeline/formats/source_map.h"
#include "pipeline/formats/ssa2/syntax.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/module.h"

namespace ingot::ssa2 {

// The type of `real32` or `real64`.
inline ir::TypeId RealType(uint32_t bits) { return bits == 32 ? ir::kF32 : ir::kF64; }
// The integer type that holds a word of that many bits, zero-extended.
ir::TypeId WordType(uint32_t bits);

// Whether a C symbol is the Basis Library's and runtime/sml defines it, or does not. Any other is
// the program's own.
bool IsBasisSymbol(absl::string_view name);
bool IsMissingBasisSymbol(absl::string_view name);

struct Constructor {
  ir::TypeId sum;
  uint32_t variant = 0;  // Of `bool`, its value.
  TypeRef type;
};

// How a function gets the value of one of the program's globals.
struct GlobalBinding {
  enum class Kind : uint8_t {
    kNone,
    kStatic,   // It is `value`.
    kAddress,  // It is the address of `symbol`.
    kCell,     // The main function computes it first of all, into the one field of `value`.
  };
  Kind kind = Kind::kNone;
  TypeRef type;
  ir::Value value;
  ir::ForeignId symbol;
};

// Thread-compatible. What it is made with must outlive it.
class Declarations {
 public:
  // Translates the types, the globals and the functions' signatures, or reports an error.
  Declarations(const Program& program, FirstError& error, formats::SourceMap& source_map);

  const Program& program() const { return program_; }
  ir::Module& module() { return module_; }
  FirstError& error() { return error_; }
  formats::SourceMap& source_map() { return source_map_; }

  ir::TypeId TypeOf(TypeRef type) const { return types_[type]; }
  // Nothing unless the type is that of a constructed object.
  std::optional<uint32_t> VariantOf(TypeRef type) const;
  // Whether a `bool ref` or a sequence of bools goes to C, so that such fields are stored as i32.
  bool wide_bools() const { return wide_bools_; }

  // Reports such as "the label `L_1` is not defined".
  void FailAt(Name name, absl::string_view before, absl::string_view after);
  // These report a name that is not declared.
  std::optional<Constructor> FindConstructor(Name name);
  ir::FunctionId FindFunction(Name name);

  const GlobalBinding& FindGlobal(Symbol symbol) const { return globals_[symbol]; }
  // The global statements that the main function starts with, in order.
  const std::vector<const Statement*>& computed_globals() const { return computed_globals_; }

  ir::TypeId unit_type() const { return unit_type_; }
  ir::Value Unit();
  ir::Value Bogus(ir::TypeId type);
  // Of a statement of the kind kLiteral.
  GlobalBinding LiteralValue(const Statement& statement);
  // Checks the constructor and the number of fields in an `obj` or a `seq`, and gives the variant.
  uint32_t CheckShape(const Statement& statement);
  // Equal prototypes of one symbol share an id. The foreign's name is filled in.
  ir::ForeignId InternForeign(ir::Foreign foreign, uint32_t offset);
  uint32_t InternSourceFunction(Symbol description);

 private:
  using ForeignKey = std::tuple<std::string, std::vector<ir::Foreign::Param>,
                                std::optional<ir::Foreign::Param>, ir::Foreign::Kind>;

  void DeclareDatatypes();
  std::vector<ir::Field> TranslateFields(const Type& type);
  ir::TypeId TranslateType(TypeRef reference);
  void TranslateTypes();
  void DeclareFunctions();
  void TranslateGlobals();
  void TranslateGlobal(const Statement& statement);
  std::optional<ir::Value> StaticValue(const Statement& statement, std::vector<ir::Value> args);
  std::optional<ir::Value> StaticPrimitive(const Statement& statement, std::vector<ir::Value> args);
  ir::Value AddGlobal(ir::Global global, const Statement* statement);
  ir::Value IntegerValue(absl::string_view decimal, const Statement& statement);
  ir::Value VectorValue(const Literal& literal, const Statement& statement);

  const Program& program_;
  FirstError& error_;
  formats::SourceMap& source_map_;
  ir::Module module_;
  bool wide_bools_ = false;
  ir::TypeId unit_type_;
  std::optional<ir::Value> unit_;
  ir::IdVector<TypeRef, ir::TypeId> types_;
  absl::flat_hash_map<Symbol, ir::TypeId> datatypes_;
  absl::flat_hash_map<Symbol, Constructor> constructors_;
  absl::flat_hash_map<Symbol, ir::FunctionId> functions_;
  ir::IdVector<Symbol, GlobalBinding> globals_;
  std::vector<const Statement*> computed_globals_;
  absl::flat_hash_map<ir::TypeId, ir::Value> bogus_;
  std::map<ForeignKey, ir::ForeignId> foreigns_;
  absl::flat_hash_map<Symbol, uint32_t> source_functions_;
  absl::flat_hash_map<absl::string_view, uint32_t> source_files_;
  ir::FreshNames names_{module_, ir::FreshNames::Avoid::kSymbols};
  ir::FreshNames foreign_names_ = names_;
};

}  // namespace ingot::ssa2
