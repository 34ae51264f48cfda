#include "pipeline/formats/draft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "pipeline/formats/formats.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/ir/typing.h"
#include "pipeline/support/nearest_name.h"

namespace ingot::formats {
namespace {

using ir::BlockId;
using ir::TypeId;
using ir::TypeKind;
using ir::ValueId;
using Kind = Literal::Kind;

bool IsLiteral(ValueId value) { return (value.index & FunctionDraft::kLiteralBit) != 0; }

uint64_t SignBit(TypeId type) { return uint64_t{1} << (ir::BitWidth(type) - 1); }

template <typename Float>
Float ToFloat(const Literal& integer) {
  const auto magnitude = static_cast<Float>(integer.bits);
  return integer.negative ? -magnitude : magnitude;
}

// The literal's bits as a constant of this scalar type or `ref`, if it is one.
std::optional<uint64_t> BitsAs(const Literal& literal, TypeId type) {
  const bool fits = ir::Truncate(literal.bits, type) == literal.bits;
  const auto bits_if = [&](bool good) { return good ? std::optional(literal.bits) : std::nullopt; };
  switch (literal.kind) {
    case Kind::kInteger:
      if (type == ir::kF32) return std::bit_cast<uint32_t>(ToFloat<float>(literal));
      if (type == ir::kF64) return std::bit_cast<uint64_t>(ToFloat<double>(literal));
      if (!literal.negative) return bits_if(fits);
      if (type == ir::kBool || literal.bits > SignBit(type)) break;
      return ir::Truncate(-literal.bits, type);
    case Kind::kReal:
      if (type != ir::kF32) return bits_if(type == ir::kF64);
      if (std::isinf(literal.single) && !std::isinf(std::bit_cast<double>(literal.bits))) break;
      return std::bit_cast<uint32_t>(literal.single);
    case Kind::kBool:
      return bits_if(type == ir::kBool);
    case Kind::kBits:
      return bits_if(fits);
    case Kind::kNan:
      if (type == ir::kF64) return bits_if(std::isnan(std::bit_cast<double>(literal.bits)));
      return bits_if(type == ir::kF32 && fits &&
                     std::isnan(std::bit_cast<float>(static_cast<uint32_t>(literal.bits))));
    case Kind::kString:
    case Kind::kName:
    case Kind::kGlobal:
      break;
  }
  return std::nullopt;
}

// Gives literals their meaning.
class Resolver {
 public:
  explicit Resolver(ModuleDraft& draft) : module_(draft.module), error_(draft.error) {}

  ir::Module& module() { return module_; }
  bool failed() const { return error_.failed(); }
  void MoveTo(const ir::Place& place) { place_ = place; }
  void Fail(std::string message, std::optional<uint32_t> offset = std::nullopt) {
    error_.Report({place_, std::move(message), offset});
  }

  // It may add a global.
  ir::Value ValueOf(const Literal& literal, TypeId expected) {
    if (literal.kind == Kind::kGlobal) {
      const ir::GlobalId global(literal.bits);
      return ir::Value::OfGlobal(module_.globals[global].type, global);
    }
    TypeId type = literal.type.valid() ? literal.type : expected;
    if (literal.kind == Kind::kString) return StringValue(literal, type);
    if (literal.kind == Kind::kBool && !literal.type.valid()) type = ir::kBool;
    if (!type.valid()) {
      type = literal.kind == Kind::kReal || literal.kind == Kind::kNan ? ir::kF64 : ir::kI64;
    }
    if (type == ir::kV128 && literal.bits == 0) return ir::Value::Constant(type, 0);
    const auto bits = ir::IsScalar(type) || type == ir::kRef ? BitsAs(literal, type) : std::nullopt;
    if (bits) return ir::Value::Constant(type, *bits);
    Fail(absl::StrCat("this constant is no value of type ", module_.types.Describe(type),
                      type == ir::kAny ? "; wrap it with any.from" : ""),
         literal.offset);
    return ir::Value::Constant(ir::kI64, 0);
  }

  uint32_t VariantOf(const Literal& literal, TypeId type) {
    if (literal.kind == Kind::kInteger && !literal.negative && literal.bits <= UINT32_MAX) {
      return literal.bits;
    }
    const auto [entry, is_new] = variants_.try_emplace(type);
    if (is_new) {
      uint32_t index = 0;
      for (const ir::Variant& variant : module_.types[type].variants) {
        entry->second.try_emplace(variant.name, index++);
      }
    }
    const auto found = entry->second.find(literal.text);
    if (literal.kind == Kind::kName && found != entry->second.end()) return found->second;
    NearestName search(literal.text);
    for (const ir::Variant& variant : module_.types[type].variants) search.Consider(variant.name);
    const std::string expected = search.nearest() ? "one such as " + *search.nearest() : "a number";
    Fail(absl::StrCat(module_.types.Describe(type), " has no ",
                      literal.kind == Kind::kName ? "variant " + literal.text : "such variant",
                      "; expected ", expected),
         literal.offset);
    return 0;
  }

 private:
  ir::Value StringValue(const Literal& literal, TypeId type) {
    ir::TypeTable& types = module_.types;
    if (module_.stage >= ir::Stage::kLaidOut) {
      type = ir::kRef;
    } else if (!type.valid()) {
      type = types.Sequence({{ir::kI8}});
    } else if (!types[type].IsByteSequence()) {
      Fail(absl::StrCat("a string is no value of type ", types.Describe(type)), literal.offset);
      return ir::Value::Constant(ir::kI64, 0);
    }
    ir::GlobalId& global = strings_[{type, literal.text}];
    if (!global.valid() || types.HasIdentity(type)) {
      global = module_.globals.Add({.name = FreshName(),
                                    .type = type,
                                    .kind = ir::Global::Kind::kBytes,
                                    .bytes = literal.text});
    }
    return ir::Value::OfGlobal(type, global);
  }

  std::string FreshName() {
    if (names_.empty()) {
      for (const ir::Global& global : module_.globals) names_.insert(global.name);
      for (const ir::Function& function : module_.functions) names_.insert(function.name);
    }
    std::string name;
    do {
      name = absl::StrCat("string.", string_count_++);
    } while (names_.contains(name));
    return name;
  }

  ir::Module& module_;
  FirstError& error_;
  ir::Place place_;
  absl::flat_hash_map<TypeId, absl::flat_hash_map<std::string, uint32_t>> variants_;
  absl::flat_hash_map<std::pair<TypeId, std::string>, ir::GlobalId> strings_;
  absl::flat_hash_set<std::string> names_;
  uint32_t string_count_ = 0;
};

// Types one body. Blocks come in any order, so an instruction waits until its operands have types.
class BodyTyper {
 public:
  BodyTyper(Resolver& resolver, ir::FunctionId id, const FunctionDraft& draft)
      : resolver_(resolver),
        module_(resolver.module()),
        id_(id),
        function_(resolver.module().functions[id]),
        draft_(draft) {}

  void Run() {
    for (const BlockId block : function_.blocks.ids()) {
      for (uint32_t index = 0; index <= function_.blocks[block].instructions.size(); ++index) {
        ready_.push_back({block, index});
        while (!ready_.empty()) {
          const Task task = ready_.back();
          ready_.pop_back();
          Attempt(task);
          if (resolver_.failed()) return;
        }
      }
    }
    ReportUntyped();
    if (resolver_.failed()) return;
    for (const BlockId block : function_.blocks.ids()) ResolveEdgeArguments(block);
  }

 private:
  struct Task {
    BlockId block;
    uint32_t index = 0;
    uint32_t typed_operands = 0;
  };

  void MoveTo(BlockId block, std::optional<uint32_t> index) {
    resolver_.MoveTo({ir::Place::Kind::kFunction, id_.index, block, index});
  }
  const Literal& LiteralOf(ValueId operand) const {
    return draft_.literals[operand.index & ~FunctionDraft::kLiteralBit];
  }

  void Attempt(Task task) {
    ir::Block& block = function_.blocks[task.block];
    const bool is_last = task.index == block.instructions.size();
    ir::Instruction& instruction = is_last ? block.terminator : block.instructions[task.index];
    for (; task.typed_operands < instruction.args.size(); ++task.typed_operands) {
      const ValueId operand = instruction.args[task.typed_operands];
      if (!IsLiteral(operand) && !function_.TypeOf(operand).valid()) {
        waiting_[operand].push_back(task);
        return;
      }
    }
    MoveTo(task.block, task.index);
    const ir::OpInfo& info = ir::InfoOf(instruction.op);
    const TypeId written =
        instruction.result.valid() ? function_.TypeOf(instruction.result) : TypeId();
    if (info.states_type && !written.valid()) {
      return resolver_.Fail(absl::StrCat(info.name, " needs a result with a stated type"));
    }
    const TypeId stated = info.states_type ? written : TypeId();
    if (info.Names(ir::Immediate::kVariant)) ResolveVariant(instruction, stated);
    ResolveOperands(instruction, stated);
    if (resolver_.failed()) return;
    const absl::StatusOr<TypeId> type = ir::ResultType(module_, function_, instruction, stated);
    if (!type.ok()) return resolver_.Fail(std::string(type.status().message()));
    if (is_last) return CompleteTerminator(block.terminator);
    if (!instruction.result.valid()) {
      if (type->valid()) instruction.result = function_.NewVariable(*type);
    } else if (!type->valid()) {
      resolver_.Fail(absl::StrCat("this ", info.name, " gives no result"));
    } else if (written.valid() && written != *type) {
      resolver_.Fail(absl::StrCat("the result has type ", module_.types.Describe(*type), ", not ",
                                  module_.types.Describe(written)));
    } else {
      Infer(instruction.result, *type);
    }
  }

  void Infer(ValueId variable, TypeId type) {
    if (function_.TypeOf(variable).valid()) return;
    function_.values[variable].type = type;
    if (auto node = waiting_.extract(variable)) {
      ready_.insert(ready_.end(), node.mapped().rbegin(), node.mapped().rend());
    }
  }

  void ResolveVariant(ir::Instruction& instruction, TypeId stated) {
    TypeId type = stated.valid() ? stated : ir::kI64;
    if (!stated.valid() && !instruction.args.empty()) {
      const ValueId object = instruction.args[0];
      type = IsLiteral(object) ? resolver_.ValueOf(LiteralOf(object), {}).type
                               : function_.TypeOf(object);
    }
    instruction.set_variant(resolver_.VariantOf(draft_.literals[instruction.variant()], type));
  }

  // First the literals that have a type of their own, since they may decide that of the others.
  void ResolveOperands(ir::Instruction& instruction, TypeId stated) {
    absl::InlinedVector<std::pair<size_t, const Literal*>, 4> bare;
    for (size_t index = 0; index < instruction.args.size(); ++index) {
      ValueId& operand = instruction.args[index];
      if (!IsLiteral(operand)) continue;
      const Literal& literal = LiteralOf(operand);
      if (literal.type.valid() || literal.kind == Kind::kGlobal || literal.kind == Kind::kBool) {
        operand = function_.Intern(resolver_.ValueOf(literal, {}));
      } else {
        operand = ValueId();
        bare.emplace_back(index, &literal);
      }
    }
    OperandTypes types(module_, function_, instruction, stated);
    for (const auto& [index, literal] : bare) {
      const TypeId expected = types.Of(index);
      instruction.args[index] = function_.Intern(resolver_.ValueOf(*literal, expected));
    }
  }

  void CompleteTerminator(ir::Terminator& terminator) {
    for (uint64_t& value : terminator.cases) {
      const Literal& literal = draft_.literals[value];
      const TypeId type = function_.TypeOf(terminator.args[0]);
      if (literal.kind == Kind::kBool && type != ir::kBool) {
        return resolver_.Fail(
            absl::StrCat("this tests a bool, but its operand is ", module_.types.Describe(type)),
            literal.offset);
      }
      value = literal.kind == Kind::kName || module_.types.kind(type) == TypeKind::kSum
                  ? resolver_.VariantOf(literal, type)
                  : resolver_.ValueOf(literal, type).bits;
    }
    // Only the first two edges can carry values that the terminator produces.
    for (size_t edge = 0; edge < std::min<size_t>(terminator.edges.size(), 2); ++edge) {
      const BlockId target = terminator.edges[edge].target;
      ir::ValueList& params = function_.blocks[target].params;
      if (typed_blocks_[target]) continue;
      const auto produced = ir::ProducedTypes(module_, function_, terminator, edge);
      if (std::ranges::binary_search(draft_.ignoring_blocks, target)) {
        for (const TypeId type : produced) params.push_back(function_.NewVariable(type));
      }
      const size_t passed = produced.size() + terminator.edges[edge].args.size();
      if (passed != params.size() &&
          !std::ranges::all_of(params, [&](ValueId id) { return function_.TypeOf(id).valid(); })) {
        return resolver_.Fail(absl::StrCat("the number of values that this gives is ", passed,
                                           ", not ", params.size()));
      }
      for (size_t index = 0; index < std::min(produced.size(), params.size()); ++index) {
        Infer(params[index], produced[index]);
      }
      typed_blocks_[target] =
          std::ranges::all_of(params, [&](ValueId id) { return function_.TypeOf(id).valid(); });
    }
  }

  void ReportUntyped() {
    const auto check = [&](ValueId variable, BlockId block, std::optional<uint32_t> index) {
      if (!variable.valid() || function_.TypeOf(variable).valid()) return;
      MoveTo(block, index);
      resolver_.Fail(index ? "this result depends on itself"
                           : "a parameter of this block needs a stated type");
    };
    for (const BlockId id : function_.blocks.ids()) {
      for (const ValueId param : function_.blocks[id].params) check(param, id, std::nullopt);
    }
    for (const BlockId id : function_.blocks.ids()) {
      uint32_t index = 0;
      for (const ir::Instruction& instruction : function_.blocks[id].instructions) {
        check(instruction.result, id, index++);
      }
    }
  }

  void ResolveEdgeArguments(BlockId id) {
    ir::Block& block = function_.blocks[id];
    MoveTo(id, block.instructions.size());
    for (ir::Edge& edge : block.terminator.edges) {
      for (size_t index = 0; index < edge.args.size(); ++index) {
        if (!IsLiteral(edge.args[index])) continue;
        edge.args[index] = function_.Intern(resolver_.ValueOf(
            LiteralOf(edge.args[index]), EdgeArgumentType(function_, edge, index)));
      }
    }
  }

  Resolver& resolver_;
  const ir::Module& module_;
  const ir::FunctionId id_;
  ir::Function& function_;
  const FunctionDraft& draft_;
  // Those whose parameters are known to have types, which further edges need not look at.
  ir::IdVector<BlockId, bool> typed_blocks_ = ir::IdVector<BlockId, bool>(function_.blocks.size());
  std::vector<Task> ready_;
  absl::flat_hash_map<ValueId, std::vector<Task>> waiting_;
};

// The type of an operand of `new` or `seq.of`, if there is such a field.
TypeId FieldType(const ir::Type& type, uint32_t variant, size_t operand) {
  const auto& fields = variant < type.variants.size() ? type.variants[variant].fields : type.fields;
  if (type.kind == TypeKind::kSequence && !fields.empty()) operand %= fields.size();
  return operand < fields.size() ? fields[operand].type : TypeId();
}

void CompleteGlobal(Resolver& resolver, ir::GlobalId id, const GlobalDraft& draft) {
  ir::Module& module = resolver.module();
  resolver.MoveTo({ir::Place::Kind::kGlobal, id.index});
  module.globals[id].variant = resolver.VariantOf(draft.variant, module.globals[id].type);
  for (size_t index = 0; index < draft.operands.size(); ++index) {
    const ir::Value value = resolver.ValueOf(
        draft.operands[index], InitializerOperandType(module, module.globals[id], index));
    module.globals[id].args.push_back(value);
  }
}

}  // namespace

TypeId OperandTypes::Of(size_t operand) {
  if (instruction_.op == ir::Op::kObjNew) return {};
  if (instruction_.op == ir::Op::kNew || instruction_.op == ir::Op::kSeqOf) {
    return FieldType(module_.types[stated_], instruction_.variant(), operand);
  }
  // Only one of the first few operands can decide the type of another.
  constexpr size_t kMostDecidingOperands = 5;
  if (!are_final_) types_ = ir::ExpectedOperandTypes(module_, function_, instruction_, stated_);
  are_final_ = operand >= kMostDecidingOperands;
  return types_[operand];
}

TypeId InitializerOperandType(const ir::Module& module, const ir::Global& global, size_t operand) {
  using enum ir::Global::Kind;
  if (global.kind == kValue) return operand == 0 ? global.type : TypeId();
  if (global.kind != kObject && global.kind != kSequence) return {};
  return FieldType(module.types[global.type], global.variant, operand);
}

TypeId EdgeArgumentType(const ir::Function& function, const ir::Edge& edge, size_t argument) {
  const ir::ValueList& params = function.blocks[edge.target].params;
  if (edge.args.size() > params.size()) return {};
  return function.TypeOf(params[params.size() - edge.args.size() + argument]);
}

void Complete(ModuleDraft& draft, Executor& executor) {
  if (draft.error.failed() || executor.Cancelled()) return;
  Resolver resolver(draft);
  for (const ir::GlobalId id : draft.globals.ids()) {
    CompleteGlobal(resolver, id, std::exchange(draft.globals[id], {}));
  }
  if (!resolver.failed()) draft.error.Check(ir::VerifyDeclarations(draft.module));
  for (const ir::FunctionId id : draft.module.functions.ids()) {
    if (resolver.failed() || executor.Cancelled()) return;
    BodyTyper(resolver, id, std::exchange(draft.functions[id], {})).Run();
  }
  if (!resolver.failed()) draft.error.Check(ir::VerifyBodies(draft.module, executor));
}

std::optional<std::string> CheckNotNewer(uint32_t version) {
  if (version <= kFormatVersion) return std::nullopt;
  return absl::StrCat("format version ", version, " is newer than ", kFormatVersion,
                      ", the newest that this Ingot reads");
}

}  // namespace ingot::formats
