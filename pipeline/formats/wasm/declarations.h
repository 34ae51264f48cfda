// The IR's types, globals and foreigns that stand for what a module declares. Each is made when it
// is first asked for.
//
// Every reference is an `any`, and null is `bogus`. A struct is a record, an array a sequence, and
// a function reference a record that holds the code. Their types extend each other as the module's
// do, under a root for each kind. A type's tag is taken from its digest, so it does not depend on
// what else the module defines, and modules that were compiled apart agree on it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "pipeline/formats/wasm/survey.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/module.h"

namespace ingot::formats::wasm {

ir::TypeId Lower(ValueType type);
std::vector<ir::TypeId> Lower(absl::Span<const ValueType> types);

// The fields of a table's record, which start as an IngotWasmTable does.
enum TableField : uint32_t { kTableSizeField, kTableMostField, kTableElementsField };

class Declarations {
 public:
  // The first functions of the IR's module are those of the syntax, with no bodies yet.
  Declarations(const Syntax& syntax, const Survey& survey);

  const Syntax& syntax() const { return syntax_; }
  const Survey& survey() const { return survey_; }
  ir::Module& module() { return module_; }

  // Types. An index is that of a defined type.
  uint32_t TagOf(uint32_t index) const { return tags_[syntax_.types[index].canonical]; }
  ir::TypeId TypeOf(uint32_t index);
  // For a struct, an array or a function, by its code: what all of them extend.
  ir::TypeId RootOf(uint8_t code);
  // The type under which an array is filled, before it is frozen if it is immutable.
  ir::TypeId WritableArrayOf(uint32_t index);
  ir::Signature SignatureOf(absl::Span<const ValueType> params,
                            absl::Span<const ValueType> results) const;
  // An exception is its tag, and then the tag's parameters. With none, it is the root of all.
  ir::TypeId ExceptionOf(absl::Span<const ValueType> payload);
  // The record of one mutable field in which modules share a global.
  ir::TypeId SharedCellOf(ir::TypeId content);
  ir::TypeId ReferencesType();
  ir::TypeId TableType();

  // Static values.
  ir::Value Add(absl::string_view name, ir::Global global);
  ir::Value Wrap(const ir::Value& value);  // In an `any`.
  ir::Value Null() { return Zero(ir::kAny); }
  ir::Value Zero(ir::TypeId type);
  ir::Value Bytes(absl::string_view bytes);
  ir::Value BytesOfData(uint32_t index);
  ir::Value References(std::vector<ir::Value> elements, bool is_mutable);
  ir::Value Reference(uint32_t type, ir::FunctionId code);
  // Nothing for a function that is linked when the module is instantiated.
  std::optional<ir::Value> ReferenceToFunction(uint32_t index);
  ir::Value IdentityOfTag(uint32_t index);

  // The state of the instance. Initializer sets what is known before it runs.
  std::vector<std::optional<ir::Value>> initial_globals;
  // Of the tables that never change: an immutable sequence.
  std::vector<std::optional<ir::Value>> fixed_tables;
  std::vector<std::optional<ir::Value>> initial_elements;
  ir::Value CellOfGlobal(uint32_t index);
  ir::Value RecordOfTable(uint32_t index);
  // Of passive segments: the references that are left, and the number of bytes.
  ir::Value CellOfElements(uint32_t index);
  ir::Value CellOfData(uint32_t index);
  // Sequences that the runtime fills in. The second has an `any` for each of linked_imports().
  ir::Value memories() const { return memories_; }
  ir::Value imported_objects() const { return imported_objects_; }
  // The imports that are not of WASI, and the place of one among them.
  const std::vector<Link>& linked_imports() const { return linked_imports_; }
  std::optional<uint32_t> SlotOf(const Item& item) const;

  ir::ForeignId Foreign(const ir::Foreign& prototype);
  ir::FunctionId AddFunction(ir::Function function);

  // Counts operands against a bound that grows with the module's size. Types of a thousand values
  // would otherwise let a few bytes ask for any amount of work.
  void Spend(size_t operands, size_t offset);

 private:
  uint32_t TakeTag(const Digest& digest, bool is_array);
  ir::TypeId Define(absl::string_view name, ir::Type type);
  ir::TypeId CodeOf(uint32_t index);
  ir::Value NewCell(absl::string_view name, const ir::Value& content);

  const Syntax& syntax_;
  const Survey& survey_;
  ir::Module module_;
  ir::FreshNames names_{module_}, foreign_names_{module_};
  std::vector<uint32_t> tags_;
  absl::flat_hash_set<uint32_t> taken_tags_;
  std::vector<Link> linked_imports_;
  std::vector<std::optional<uint32_t>> slots_;  // By import.
  ir::Value memories_, imported_objects_;
  uint64_t operands_left_;

  // What has been made so far.
  std::map<uint32_t, ir::TypeId> types_, writable_arrays_, codes_, roots_;
  std::map<std::vector<ir::TypeId>, ir::TypeId> exceptions_;
  std::map<ir::Value, ir::Value> wrapped_;
  std::map<ir::TypeId, ir::Value> zeros_;
  std::map<std::string, ir::Value> bytes_;
  std::map<uint32_t, ir::Value> functions_, tag_identities_, global_cells_, tables_, element_cells_,
      data_cells_, data_;
  std::map<std::pair<std::string, std::vector<ir::Foreign::Param>>, ir::ForeignId> foreigns_;
};

}  // namespace ingot::formats::wasm
