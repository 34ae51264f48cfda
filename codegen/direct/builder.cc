#include "codegen/direct/builder.h"

#include <bit>
#include <utility>

namespace ingot::codegen::direct {
namespace {

// Leaves room for the offsets that a frame adds.
bool IsDisplacement(int64_t offset) { return offset >= -(1 << 30) && offset < 1 << 30; }

uint64_t MaskOf(uint8_t bytes) { return ~uint64_t{0} >> (64 - 8 * bytes); }

bool Commutes(Op op) {
  using enum Op;
  return op == kAdd || op == kMul || op == kAnd || op == kOr || op == kXor || op == kSAddChecked ||
         op == kUAddChecked || op == kSMulChecked;
}

bool TakesNumber(Op op) { return op < Op::kSDiv || op > Op::kUMulHigh; }

bool KeepsLeftForZero(Op op) {
  using enum Op;
  return op == kAdd || op == kOr || op == kXor || (op >= kShl && op <= kRotr);
}

}  // namespace

Kind KindOf(ir::TypeId type) {
  if (type == ir::kV128) return Kind::kVector;
  return ir::IsFloat(type) ? Kind::kFloat : Kind::kInteger;
}

Operand Builder::NewVar(Kind kind, bool is_mutable) {
  function_.variables.push_back({kind, is_mutable});
  last_definition_.push_back(0);
  return Operand::OfVar(function_.variables.size() - 1);
}

Operand Builder::Reserve(uint32_t bytes) {
  const uint32_t start = function_.local_bytes;
  function_.local_bytes += ir::RoundUp(bytes, kWordBytes);
  return Operand::InFrame(Area::kLocal, start);
}

Operand Builder::Workspace() {
  if (!workspace_) workspace_ = Reserve(3 * ir::kVectorBytes);
  return *workspace_;
}

BlockId Builder::NewBlock(float share) {
  Block block;
  if (current_ != kNone) {
    block.frequency = function_.blocks[current_].frequency * share;
    block.loop = function_.blocks[current_].loop;
  }
  function_.blocks.push_back(block);
  return function_.blocks.size() - 1;
}

Operand Builder::AddParam(BlockId block, Kind kind) {
  Range& params = function_.blocks[block].params;
  if (params.empty()) params.begin = function_.operands.size();
  const Operand param = function_.operands.emplace_back(NewVar(kind));
  params.end = function_.operands.size();
  return param;
}

void Builder::Start(BlockId block) {
  current_ = block;
  function_.blocks[block].instructions.begin = function_.instructions.size();
}

Instruction& Builder::Append(Instruction instruction, Operands results, Operands sources,
                             const Address* address) {
  std::vector<Operand>& operands = function_.operands;
  instruction.first = operands.size();
  instruction.results = results.size();
  instruction.sources = sources.size();
  instruction.has_address = address != nullptr;
  instruction.location = location_;
  for (const Operand& result : results) {
    operands.push_back(result);
    last_definition_[result.id] = function_.instructions.size() + 1;
  }
  for (const Operand& source : sources) operands.push_back(source);
  if (address != nullptr) {
    operands.push_back(address->base);
    operands.push_back(address->index);
  }
  if (instruction.op != Op::kNative) {
    machine_.Constrain(instruction, function_.OperandsOf(instruction));
  }
  return function_.instructions.emplace_back(instruction);
}

Operand Builder::Make(Instruction instruction, Kind kind, Operands sources,
                      const Address* address) {
  const Operand result = NewVar(kind);
  Append(instruction, {result}, sources, address);
  return result;
}

Operand Builder::InVar(Operand value, Kind kind) {
  if (value.is_var()) return value;
  if (value.form == Operand::kFrame) return AddressOf({value});
  if (kind == Kind::kInteger || value.Is(0)) return Copy(value, kind);
  return Load(kind, BytesOf(kind), {object_.Constant(value.bits(), 0)});
}

Operand Builder::Copy(Operand value, Kind kind, uint8_t size) {
  return Make({.op = Op::kCopy, .size = size, .is_tied = true}, kind, {value});
}

void Builder::Assign(Operand mutable_var, Operand value) {
  Append({.op = Op::kCopy, .is_tied = true}, {mutable_var}, {value});
}

Operand Builder::Constant(uint64_t low, uint64_t high) {
  if ((low | high) == 0) return InVar(Operand::Number(0), Kind::kVector);
  return Load(Kind::kVector, ir::kVectorBytes, {object_.Constant(low, high)});
}

Operand Builder::Splat(ir::TypeId lane, uint64_t bits) {
  const uint64_t half = ir::Truncate(bits, lane) * (UINT64_MAX / MaskOf(ir::ByteWidth(lane)));
  return Constant(half, half);
}

Operand Builder::Unary(Op op, uint8_t size, Operand value) {
  return Make({op, size}, Kind::kInteger, {InVar(value)});
}

Operand Builder::Binary(Op op, uint8_t size, Operand left, Operand right) {
  if (Commutes(op) && left.is_number()) std::swap(left, right);
  if (left.is_number()) left.number &= MaskOf(size);
  if (right.is_number()) {
    if (op == Op::kSub) return Binary(Op::kAdd, size, left, -right.bits());
    right.number &= op >= Op::kShl && op <= Op::kRotr ? 8 * size - 1 : MaskOf(size);
    if (op == Op::kMul && std::has_single_bit(right.bits())) {
      return Binary(Op::kShl, size, left, std::countr_zero(right.bits()));
    }
    if (right.Is(0) && KeepsLeftForZero(op)) return left;
    if (op == Op::kAnd && right.bits() <= UINT32_MAX) size = 4;
  }
  left = InVar(left);
  if (!right.is_number() || !TakesNumber(op)) right = InVar(right);
  return Make({.op = op, .size = size, .commutes = Commutes(op)}, Kind::kInteger, {left, right});
}

Operand Builder::ZeroExtend(Operand value, uint8_t from_bytes) {
  if (value.is_number()) return Operand::Number(value.bits() & MaskOf(from_bytes));
  return Make({.op = Op::kZeroExtend, .size = 4, .code = from_bytes}, Kind::kInteger,
              {InVar(value)});
}

Operand Builder::SignExtend(Operand value, uint8_t from_bytes, uint8_t size) {
  if (from_bytes == size) return value;
  if (value.is_number()) {
    const int unused = 64 - 8 * from_bytes;
    return Operand::Number(value.number << unused >> unused & MaskOf(size));
  }
  return Make({.op = Op::kSignExtend, .size = size, .code = from_bytes}, Kind::kInteger,
              {InVar(value)});
}

const Instruction* Builder::DefinitionOf(const Operand& value) const {
  if (!value.is_var() || IsMutable(value) || last_definition_[value.id] <= horizon_) return nullptr;
  const Instruction& instruction = function_.instructions[last_definition_[value.id] - 1];
  for (const Operand& source : function_.UsesOf(instruction)) {
    if (source.is_var() && last_definition_[source.id] > last_definition_[value.id]) return nullptr;
  }
  return &instruction;
}

const Instruction* Builder::DefinitionOf(const Operand& value, Op op, uint8_t size) const {
  const Instruction* found = DefinitionOf(value);
  return found != nullptr && found->op == op && found->size == size ? found : nullptr;
}

Operand Builder::SkipCopies(Operand value) const {
  const Instruction* copy = DefinitionOf(value, Op::kCopy, 8);
  if (copy == nullptr) return value;
  const Operand source = SourceOf(*copy, 0);
  const bool is_integer = source.is_var() && function_.variables[source.id].kind == Kind::kInteger;
  return is_integer ? source : value;
}

void Builder::TakeAddend(Operand& value, uint64_t scale, int64_t& sum) const {
  const Instruction* add = DefinitionOf(value, Op::kAdd, 8);
  if (add == nullptr || !SourceOf(*add, 1).is_number()) return;
  const auto total = static_cast<int64_t>(SourceOf(*add, 1).bits() * scale + sum);
  if (!IsDisplacement(total)) return;
  sum = total;
  value = SourceOf(*add, 0);
}

Address Builder::At(Operand base, int64_t offset) {
  if (!base.is_var() && !base.is_number() && IsDisplacement(offset) &&
      IsDisplacement(base.number + offset)) {
    base.number += offset;
    return {base};
  }
  base = SkipCopies(InVar(base));
  if (!IsDisplacement(offset)) return {Binary(Op::kAdd, 8, base, offset)};
  TakeAddend(base, 1, offset);
  Operand index;
  const Instruction* add = DefinitionOf(base, Op::kAdd, 8);
  if (add != nullptr && SourceOf(*add, 1).is_var()) {
    index = SourceOf(*add, 1);
    base = SourceOf(*add, 0);
  }
  base.number = offset;
  return {base, index};
}

Address Builder::At(Operand base, Operand index, uint64_t scale, int64_t offset) {
  constexpr int kLargestShift = 3;
  if (index.is_number() || scale == 0) {
    return At(base, static_cast<int64_t>(index.bits() * scale + offset));
  }
  base = InVar(base);
  if (!IsDisplacement(offset)) base = Binary(Op::kAdd, 8, base, std::exchange(offset, 0));
  TakeAddend(index, scale, offset);
  const int shift = std::min(std::countr_zero(scale), kLargestShift);
  index = InVar(Binary(Op::kMul, 8, index, scale >> shift));
  base.number = offset;
  return {base, index.Shaped(shift)};
}

Operand Builder::AddressOf(const Address& address) {
  if (address.base.form == Operand::kSymbol) return address.base;
  return Make({Op::kAddress}, Kind::kInteger, {}, &address);
}

Operand Builder::Load(Kind kind, uint8_t bytes, const Address& address) {
  return Make({Op::kLoad, bytes}, kind, {}, &address);
}

void Builder::Store(Kind kind, uint8_t bytes, const Address& address, Operand value) {
  if (kind == Kind::kVector || value.form == Operand::kFrame) value = InVar(value, kind);
  Append({Op::kStore, bytes}, {}, {value}, &address);
}

Operand Builder::Load(ir::TypeId type, const Address& address) {
  const Operand value = Load(KindOf(type), ir::ByteWidth(type), address);
  return type == ir::kBool ? Set(IsTrue(value)) : value;
}

void Builder::Store(ir::TypeId type, const Address& address, Operand value) {
  Store(KindOf(type), ir::ByteWidth(type), address, value);
}

// `condition` is kEq or kNe.
std::optional<Test> Builder::CompareWithZero(Condition condition, Operand value) {
  const Instruction* source = DefinitionOf(value);
  if (source == nullptr) return std::nullopt;
  std::optional<Test> not_zero;
  if (source->op == Op::kSet) {
    not_zero = {source->condition, source->size, SourceOf(*source, 0), SourceOf(*source, 1)};
  } else if (source->op == Op::kAnd) {
    not_zero = {Condition::kSomeBits, source->size, SkipCopies(SourceOf(*source, 0)),
                SourceOf(*source, 1)};
  } else {
    return std::nullopt;
  }
  return condition == Condition::kNe ? *not_zero : !*not_zero;
}

Test Builder::Compare(Condition condition, uint8_t size, Operand left, Operand right) {
  if (ComparesFloats(condition)) {
    return {condition, size, InVar(left, Kind::kFloat), InVar(right, Kind::kFloat)};
  }
  if (left.is_number() && !right.is_number()) {
    return Compare(Mirrored(condition), size, right, left);
  }
  if (right.Is(0) && condition <= Condition::kNe) {
    if (const std::optional<Test> folded = CompareWithZero(condition, left)) return *folded;
  }
  return {condition, size, SkipCopies(InVar(left)),
          right.is_number() ? right : SkipCopies(InVar(right))};
}

Operand Builder::Set(const Test& test) {
  return Make({Op::kSet, test.size, test.condition}, Kind::kInteger, {test.left, test.right});
}

Operand Builder::Select(const Test& test, Kind kind, Operand yes, Operand no) {
  const auto usable = [&](Operand value) {
    return kind == Kind::kInteger && value.is_number() ? value : InVar(value, kind);
  };
  return Make({Op::kSelect, test.size, test.condition}, kind,
              {usable(yes), usable(no), test.left, test.right});
}

void Builder::End(Instruction terminator, Operands results, Operands sources,
                  absl::Span<const Exit> exits) {
  Append(terminator, results, sources);
  float total = 0;
  for (const Exit& exit : exits) total += exit.weight;
  Block& block = function_.blocks[current_];
  block.instructions.end = function_.instructions.size();
  block.edges.begin = function_.edges.size();
  for (const Exit& exit : exits) {
    Range args = {static_cast<uint32_t>(function_.operands.size())};
    for (const Operand& arg : exit.args) function_.operands.push_back(arg);
    args.end = function_.operands.size();
    function_.edges.push_back(
        {current_, exit.block, args, block.frequency * (exit.weight / total)});
  }
  block.edges.end = function_.edges.size();
}

void Builder::Branch(const Test& test, const Exit& yes, const Exit& no) {
  End({Op::kBranch, test.size, test.condition}, {}, {test.left, test.right}, {yes, no});
}

void Builder::LeaveIf(const Test& test, const Exit& exit) {
  const BlockId next = NewBlock(1 / (1 + exit.weight));
  Branch(test, exit, {next});
  Start(next);
}

Operand Builder::Either(const Test& test, Kind kind, absl::FunctionRef<Operand()> rare,
                        absl::FunctionRef<Operand()> usual) {
  const BlockId aside = NewBlock(kRarely);
  const BlockId done = NewBlock();
  const Operand result = AddParam(done, kind);
  LeaveIf(test, {aside, kRarely});
  Jump({done, 1, {usual()}});
  Start(aside);
  Jump({done, 1, {rare()}});
  Start(done);
  return result;
}

}  // namespace ingot::codegen::direct
