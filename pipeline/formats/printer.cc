#include "pipeline/formats/printer.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pipeline/formats/draft.h"
#include "pipeline/formats/text/module_names.h"
#include "pipeline/formats/text/spelling.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats {
namespace {

using ir::BlockId;
using ir::Immediate;
using ir::Op;
using ir::TypeId;
using ir::ValueId;

bool IsNumber(const std::string& name) { return std::ranges::all_of(name, absl::ascii_isdigit); }

bool IsIf(const ir::Function& function, const ir::Terminator& terminator) {
  return function.TypeOf(terminator.args[0]) == ir::kBool && terminator.cases.size() == 1 &&
         terminator.cases[0] == 1 && terminator.has_default();
}

}  // namespace

FunctionPrinter::FunctionPrinter(const ir::Module& module, const ir::Function& function,
                                 ModuleNames* names)
    : module_(module),
      function_(function),
      names_(names),
      variable_names_(function.values.size()),
      needs_type_(function.values.size()) {
  NameVariables();
  NameBlocks();
}

// Variables are named in the order of the text, so that it does not depend on their ids.
void FunctionPrinter::NameVariables() {
  std::vector<ValueId> defined;
  std::vector<std::string> spellings;
  ir::IdVector<ValueId, bool> is_known(function_.values.size());
  uint32_t unnamed = 0;
  const auto define = [&](ValueId variable) {
    const std::string name = function_.NameOf(variable);
    spellings.push_back(!IsNumber(name) && IsUtf8(name) ? name : absl::StrCat(unnamed++));
    defined.push_back(variable);
    is_known[variable] = true;
  };
  bool looks_ahead = false;
  for (const ir::Block& block : function_.blocks) {
    for (const ValueId param : block.params) {
      needs_type_[param] = looks_ahead;
      define(param);
    }
    ir::ForEachInstruction(block, [&](const ir::Instruction& instruction) {
      looks_ahead = std::ranges::any_of(instruction.args, [&](ValueId arg) {
        return function_.values[arg].is_variable() && !is_known[arg];
      });
      if (!instruction.result.valid()) return;
      needs_type_[instruction.result] = looks_ahead || ir::InfoOf(instruction.op).states_type;
      define(instruction.result);
    });
  }
  MakeUnique(spellings);
  for (size_t index = 0; index < defined.size(); ++index) {
    variable_names_[defined[index]] = WithSigil('%', spellings[index]);
  }
}

void FunctionPrinter::NameBlocks() {
  if (function_.blocks.empty()) return;
  for (const BlockId id : function_.blocks.ids()) {
    const std::string& name = function_.blocks[id].name;
    const std::string stand_in = id == ir::kEntryBlock ? "entry" : absl::StrCat("b", id.index);
    block_names_.Add(!name.empty() && IsUtf8(name) ? name : stand_in);
  }
  // The text has no label for the entry, so its name must not push another aside.
  std::rotate(block_names_.begin(), block_names_.begin() + 1, block_names_.end());
  MakeUnique(block_names_);
  std::rotate(block_names_.begin(), block_names_.end() - 1, block_names_.end());
  for (std::string& name : block_names_) name = BareName(name);
}

std::string FunctionPrinter::Whole() const {
  if (function_.linkage == ir::Linkage::kImported) return "import " + SpellHead() + "\n";
  std::string out = function_.linkage == ir::Linkage::kExported ? "export " : "";
  out += SpellHead() + " {\n";
  for (size_t local = 0; local < function_.locals.size(); ++local) {
    absl::StrAppend(&out, "  local $", local, ": ", SpellType(function_.locals[local]), "\n");
  }
  ir::IdVector<BlockId, uint32_t> edges_into(function_.blocks.size());
  for (const ir::Block& block : function_.blocks) {
    for (const ir::Edge& edge : block.terminator.edges) ++edges_into[edge.target];
  }
  bool needs_label = false;
  for (const BlockId id : function_.blocks.ids()) {
    const ir::Block& block = function_.blocks[id];
    if (needs_label) absl::StrAppend(&out, BlockHeader(id), ":\n");
    for (const ir::Instruction& instruction : block.instructions) {
      absl::StrAppend(&out, "  ", Instruction(instruction), "\n");
    }
    const ir::Edge* first = GoesOn(block.terminator.op) ? &block.terminator.edges[0] : nullptr;
    needs_label = first == nullptr || first->target != BlockId(id.index + 1) ||
                  edges_into[first->target] != 1 || !first->args.empty() || first->weight != 0 ||
                  !function_.blocks[first->target].name.empty();
    out += "  " + SpellTerminator(block.terminator, /*on_one_line=*/false, !needs_label) + "\n";
  }
  return out + "}\n";
}

std::string FunctionPrinter::BlockHeader(BlockId block) const {
  const ir::ValueList& params = function_.blocks[block].params;
  return block_names_[block] + (params.empty() ? "" : "(" + SpellParams(params) + ")");
}

std::string FunctionPrinter::ValueName(ValueId id, TypeId expected) const {
  const ir::Value& value = function_.values[id];
  return value.is_variable() ? variable_names_[id]
                             : SpellConstantOrGlobal(module_, value, expected);
}

std::string FunctionPrinter::Instruction(const ir::Instruction& instruction) const {
  const std::string result =
      instruction.result.valid() ? SpellResult(instruction.result) + " = " : "";
  return result + SpellOperation(instruction) + SpellPosition(module_, instruction.position);
}

std::string FunctionPrinter::SpellHead() const {
  const auto spell_type = [&](TypeId type) { return SpellType(type); };
  const std::string params = function_.blocks.empty()
                                 ? List(function_.signature.params, spell_type)
                                 : SpellParams(function_.blocks[ir::kEntryBlock].params);
  std::string out = "func " + WithSigil('@', function_.name) + "(" + params + ")";
  out += SpellOutcomes(module_.types, function_.signature, spell_type);
  if (!function_.c_name.empty()) out += " c_name " + Quoted(function_.c_name);
  if (function_.is_stub) out += " stub";
  if (function_.runs) absl::StrAppend(&out, " runs ", *function_.runs);
  return out + SpellPosition(module_, function_.position);
}

std::string FunctionPrinter::SpellType(TypeId type) const {
  return names_ != nullptr ? names_->Spell(type) : module_.types.Describe(type);
}

std::string FunctionPrinter::SpellParams(const ir::ValueList& params) const {
  return List(params, [&](ValueId param) {
    return variable_names_[param] + ": " + SpellType(function_.TypeOf(param));
  });
}

std::string FunctionPrinter::SpellImmediate(const ir::Instruction& instruction, Immediate kind,
                                            uint32_t value) const {
  switch (kind) {
    case Immediate::kNone:
    case Immediate::kFunction:
    case Immediate::kForeign:
      return "";
    case Immediate::kVariant: {
      const bool makes_it = ir::InfoOf(instruction.op).states_type;
      const ValueId object = makes_it ? instruction.result : instruction.args[0];
      const ir::Type& type = module_.types[function_.TypeOf(object)];
      return type.kind == ir::TypeKind::kSum ? BareName(type.variants[value].name) : "";
    }
    case Immediate::kType:
      return SpellType(TypeId(value));
    case Immediate::kLocal:
      return absl::StrCat("$", value);
    case Immediate::kSourceFunction:
      return BareName(names_ != nullptr ? names_->SourceFunction(value)
                                        : module_.source_functions[value].name);
    case Immediate::kField:
    case Immediate::kNumber:
      return absl::StrCat(value);
  }
}

std::string FunctionPrinter::SpellImmediates(const ir::Instruction& instruction) const {
  const auto& kinds = ir::InfoOf(instruction.op).immediates;
  const bool is_of_record = instruction.op == Op::kGet || instruction.op == Op::kSet;
  std::vector<std::string> items;
  size_t needed = 0;  // The reader takes the rest to be 0.
  for (size_t slot = 0; slot < kinds.size(); ++slot) {
    const Immediate kind = kinds[slot];
    const uint32_t value = instruction.immediates[slot];
    std::string item = SpellImmediate(instruction, kind, value);
    if (item.empty()) continue;
    items.push_back(std::move(item));
    const bool is_element_fields = instruction.op == Op::kObjNew && slot + 1 == kinds.size();
    const bool is_optional = kind == Immediate::kType || is_element_fields ||
                             (kind == Immediate::kField && !is_of_record);
    if (value != 0 || !is_optional) needed = items.size();
  }
  items.resize(needed);
  return items.empty() ? "" : "[" + absl::StrJoin(items, ", ") + "]";
}

std::string FunctionPrinter::SpellOperation(const ir::Instruction& instruction) const {
  const ir::OpInfo& info = ir::InfoOf(instruction.op);
  // What a reader knows as it comes to each constant.
  ir::Instruction known = instruction;
  for (ValueId& arg : known.args) {
    if (function_.values[arg].is_constant()) arg = ValueId();
  }
  const TypeId stated = info.states_type ? function_.TypeOf(instruction.result) : TypeId();
  OperandTypes types(module_, function_, known, stated);
  size_t next = 0;
  const auto spell_operand = [&](ValueId arg) {
    const bool is_constant = !known.args[next].valid();
    const TypeId expected = is_constant ? types.Of(next) : TypeId();
    known.args[next++] = arg;
    return ValueName(arg, expected);
  };

  absl::Span<const ValueId> args = instruction.args;
  std::string callee;
  if (instruction.Names(Immediate::kFunction)) {
    callee = WithSigil('@', module_.functions[instruction.function()].name);
  } else if (instruction.Names(Immediate::kForeign)) {
    callee = WithSigil('@', module_.foreigns[instruction.foreign()].name);
  } else if (info.is_call) {
    callee = spell_operand(args[0]);
    args.remove_prefix(1);
  }
  const std::string head = absl::StrCat(info.name, SpellImmediates(instruction));
  const std::string operands = List(args, spell_operand);
  if (callee.empty()) return args.empty() ? head : head + " " + operands;
  const bool is_bare = args.empty() && !info.is_call && instruction.op != Op::kForeignCall;
  return head + " " + callee + (is_bare ? "" : "(" + operands + ")");
}

std::string FunctionPrinter::SpellResult(ValueId result) const {
  return needs_type_[result] ? SpellParams({result}) : variable_names_[result];
}

std::string FunctionPrinter::SpellEdge(const ir::Edge& edge) const {
  size_t next = 0;
  const auto spell_argument = [&](ValueId arg) {
    return ValueName(arg, EdgeArgumentType(function_, edge, next++));
  };
  std::string out = block_names_[edge.target];
  if (!edge.args.empty()) out += "(" + List(edge.args, spell_argument) + ")";
  return edge.weight == 0 ? out : absl::StrCat(out, " weight ", edge.weight);
}

std::string FunctionPrinter::SpellSwitch(const ir::Terminator& terminator, bool on_one_line) const {
  const auto& edges = terminator.edges;
  const std::string tested = ValueName(terminator.args[0]);
  if (IsIf(function_, terminator)) {
    return "if " + tested + " then " + SpellEdge(edges[0]) + " else " + SpellEdge(edges[1]);
  }
  const TypeId type = function_.TypeOf(terminator.args[0]);
  const auto spell_case = [&](uint64_t value) {
    if (module_.types.kind(type) == ir::TypeKind::kSum)
      return BareName(module_.types[type].variants[value].name);
    return SpellConstantOrGlobal(module_, ir::Value::Constant(type, value), type);
  };
  const bool is_long = !on_one_line && edges.size() > kMostCasesOnALine;
  std::string out = "switch " + tested + " {";
  for (size_t index = 0; index < edges.size(); ++index) {
    out += is_long ? "\n    " : index == 0 ? " " : ", ";
    out += index < terminator.cases.size() ? spell_case(terminator.cases[index]) : "default";
    out += ": " + SpellEdge(edges[index]);
  }
  return out + (is_long ? "\n  }" : " }");
}

std::string FunctionPrinter::SpellTerminator(const ir::Terminator& terminator, bool on_one_line,
                                             bool falls_through) const {
  const std::string position = SpellPosition(module_, terminator.position);
  if (terminator.op == Op::kSwitch) return SpellSwitch(terminator, on_one_line) + position;
  const auto& edges = terminator.edges;
  std::string out;
  if (falls_through) {
    const ir::ValueList& results = function_.blocks[edges[0].target].params;
    out = List(results, [&](ValueId result) { return SpellResult(result); });
    if (!results.empty()) out += " = ";
  }
  out += SpellOperation(terminator);
  if (!edges.empty() && !falls_through)
    out += (GoesOn(terminator.op) ? " to " : " ") + SpellEdge(edges[0]);
  if (edges.size() > 1)
    out += (ir::IsCall(terminator.op) ? " catch " : " else ") + SpellEdge(edges[1]);
  return out + position;
}

}  // namespace ingot::formats
