#include "codegen/direct/select/c_calls.h"

#include <algorithm>

#include "codegen/direct/select/calls.h"
#include "codegen/direct/select/scalars.h"
#include "codegen/units/runtime_forms.h"
#include "pipeline/ir/c_struct.h"

namespace ingot::codegen::direct {
namespace {

using ir::CStruct;
using ir::Foreign;

// A scalar, or a part of a struct, on its way.
struct Piece {
  ir::TypeId type;
  uint32_t offset = 0;  // In the struct.
  Reg reg = kNoReg;
  uint32_t stack_offset = 0;  // If it has no register.
};

struct Passed {
  bool by_address = false;  // The one piece is the address of the struct.
  absl::InlinedVector<Piece, 2> pieces;
};

// Hands out the registers and the stack of one list of parameters, or of a result.
class Dealer {
 public:
  Dealer(const CAbi& abi, Registers count, Carriers carriers)
      : abi_(abi), free_(count), left_(carriers) {}

  uint32_t stack_bytes() const { return stack_bytes_; }
  size_t floats_left() const { return left_.floats.size(); }

  Passed Scalar(ir::TypeId type) {
    abi_.TakeScalar(type, false, free_);
    Passed passed;
    Deal({.type = type}, passed);
    return passed;
  }

  // The pieces are missing if the struct is a result that goes through memory.
  Passed Struct(const CStruct& shape, bool is_result) {
    const Passing passing = abi_.take_struct(shape, false, free_);
    Passed passed{.by_address = passing.kind == Passing::kByAddress};
    if (is_result && passing.kind != Passing::kPieces) return {.by_address = true};
    if (passed.by_address) Deal({.type = ir::kPtr}, passed);
    if (passing.kind == Passing::kOnStack) PutOnStack(ir::kI64, 0, shape.bytes, passed);
    for (const Passing::Piece& piece : passing.pieces) Deal(piece, passed);
    return passed;
  }

 private:
  // An array goes in registers whole, or leaves none for what follows.
  void Deal(const Passing::Piece& piece, Passed& passed) {
    absl::Span<const Reg>& left = ir::IsFloat(piece.type) ? left_.floats : left_.integers;
    const uint32_t count = std::max(piece.array_length, 1u), width = ir::ByteWidth(piece.type);
    if (count > left.size()) {
      left = {};
      return PutOnStack(piece.type, piece.offset, count * width, passed);
    }
    for (uint32_t index = 0; index < count; ++index) {
      passed.pieces.push_back({piece.type, piece.offset + index * width, left[index]});
    }
    left.remove_prefix(count);
  }

  void PutOnStack(ir::TypeId type, uint32_t offset, uint32_t bytes, Passed& passed) {
    for (uint32_t part = 0; part < bytes; part += ir::ByteWidth(type)) {
      passed.pieces.push_back({type, offset + part, kNoReg, stack_bytes_ + part});
    }
    stack_bytes_ += ir::RoundUp(bytes, kWordBytes);
  }

  const CAbi& abi_;
  Registers free_;
  Carriers left_;
  uint32_t stack_bytes_ = 0;
};

// Where the values of a prototype travel.
struct Plan {
  Plan(const Builder& builder, const Foreign& source, const ir::TypeTable* table)
      : foreign(source), types(table) {
    const RegisterFile& registers = builder.machine().registers();
    const CAbi& abi = builder.object().target().c;
    Dealer in(abi, abi.arguments, registers.c.arguments),
        out(abi, abi.results, registers.c.results);
    if (foreign.result) {
      result = foreign.result->by_value ? out.Struct(ShapeOf(*foreign.result), true)
                                        : out.Scalar(foreign.result->type);
    }
    if (result.by_address) {
      result_address = registers.struct_result;
      if (result_address == kNoReg) result_address = in.Scalar(ir::kPtr).pieces[0].reg;
    }
    for (size_t index = 0; index < foreign.params.size(); ++index) {
      const Foreign::Param& param = foreign.params[index];
      params.push_back(param.by_value ? in.Struct(ShapeOf(param), false)
                                      : in.Scalar(PromotedType(foreign, index)));
    }
    stack_bytes = in.stack_bytes();
    floats = registers.c.arguments.floats.size() - in.floats_left();
  }

  CStruct ShapeOf(const Foreign::Param& param) const { return CStruct((*types)[param.type]); }

  const Foreign& foreign;
  const ir::TypeTable* types;
  std::vector<Passed> params;
  Passed result;
  Reg result_address = kNoReg;
  uint32_t stack_bytes = 0, floats = 0;
};

// C expects a narrow integer widened to 32 bits, and promises nothing of the bits above it.
Operand ToC(Builder& builder, const Foreign::Param& param, Operand value) {
  const bool is_narrow = ir::BitWidth(param.type) < 32;
  return is_narrow && IsSigned(param) ? Signed(builder, param.type, value, 4) : value;
}
Operand FromC(Builder& builder, ir::TypeId type, Operand value) {
  return type == ir::kI32 ? builder.ZeroExtend(value, 4) : Narrowed(builder, type, value);
}

// Variables for the pieces that arrive in registers, in order.
void AddArrivals(Builder& builder, const Passed& passed, OperandList& results) {
  for (const Piece& piece : passed.pieces) {
    if (piece.reg != kNoReg)
      results.push_back(builder.NewVar(KindOf(piece.type)).FixedTo(piece.reg));
  }
}

class Caller {
 public:
  Caller(Builder& builder, const Plan& plan) : builder_(builder), plan_(plan) {}

  Operand Call(Operand callee, Operands args, RegSet preserved) {
    const Foreign& foreign = plan_.foreign;
    sources_ = {callee};
    for (size_t index = 0; index < foreign.params.size(); ++index) {
      if (foreign.params[index].by_value) {
        PassStruct(index, args);
      } else {
        Pass(plan_.params[index].pieces[0], Promoted(index, args.front()));
        args.remove_prefix(1);
      }
    }
    Operand returned;
    if (ir::ReturnsStruct(foreign))
      returned = builder_.Reserve(plan_.ShapeOf(*foreign.result).bytes);
    if (plan_.result.by_address) Pass({.reg = plan_.result_address}, builder_.InVar(returned));
    const Reg float_count = builder_.machine().registers().float_count;
    if (foreign.fixed_params && float_count != kNoReg) {
      Pass({.reg = float_count}, Operand::Number(plan_.floats));
    }
    uint32_t& outgoing = builder_.function().outgoing_bytes;
    outgoing = std::max(outgoing, plan_.stack_bytes);

    OperandList results;
    AddArrivals(builder_, plan_.result, results);
    Instruction call = {.op = Op::kCall, .may_trap = true, .clobbers = ~preserved};
    for (const Operand& source : sources_) call.clobbers |= source.is_fixed ? Only(source.reg) : 0;
    builder_.Append(call, results, sources_);
    if (!foreign.result) return {};
    if (!foreign.result->by_value) {
      return FromC(builder_, foreign.result->type, Operand::OfVar(results[0].id));
    }
    for (size_t index = 0; index < results.size(); ++index) {
      const Piece& piece = plan_.result.pieces[index];
      builder_.Store(piece.type, builder_.At(returned, piece.offset),
                     Operand::OfVar(results[index].id));
    }
    return builder_.InVar(returned);
  }

 private:
  Operand Promoted(size_t index, Operand value) {
    const Foreign::Param& param = plan_.foreign.params[index];
    if (param.type == ir::kF32 && IsVariadic(plan_.foreign, index)) {
      return SelectConversion(builder_, ir::ConversionOp::kFConvert, ir::kF32, ir::kF64, value);
    }
    return ToC(builder_, param, value);
  }

  void Pass(const Piece& piece, Operand value) {
    if (piece.reg != kNoReg) return sources_.push_back(value.FixedTo(piece.reg));
    const ir::TypeId type = ir::IsFloat(piece.type) ? piece.type : ir::kI64;
    builder_.Store(type, {Operand::InFrame(Area::kOutgoing, piece.stack_offset)}, value);
  }

  // Takes its fields off the front of `args`.
  void PassStruct(size_t index, Operands& args) {
    const CStruct shape = plan_.ShapeOf(plan_.foreign.params[index]);
    const Operand memory = builder_.Reserve(shape.bytes);
    for (const auto& [type, offset] : shape.fields) {
      builder_.Store(type, builder_.At(memory, offset), args.front());
      args.remove_prefix(1);
    }
    const Passed& passed = plan_.params[index];
    for (const Piece& piece : passed.pieces) {
      Pass(piece, passed.by_address ? builder_.InVar(memory)
                                    : builder_.Load(piece.type, builder_.At(memory, piece.offset)));
    }
  }

  Builder& builder_;
  const Plan& plan_;
  OperandList sources_;
};

// The other end.
class Called {
 public:
  Called(Builder& builder, const Plan& plan) : builder_(builder), plan_(plan) {
    builder.function().preserves = builder.machine().registers().c.preserved;
    builder.Start(builder.NewBlock());
  }

  // Each struct's fields stand in its place. Last comes the address for a struct that is returned.
  OperandList ReceiveParams() {
    for (const Passed& passed : plan_.params) AddArrivals(builder_, passed, arrivals_);
    if (plan_.result.by_address) {
      returned_ = builder_.NewVar(Kind::kInteger);
      arrivals_.push_back(returned_.FixedTo(plan_.result_address));
    }
    builder_.Append({Op::kEntry}, arrivals_, {});
    OperandList values;
    for (size_t index = 0; index < plan_.params.size(); ++index) {
      const Foreign::Param& param = plan_.foreign.params[index];
      if (param.by_value) {
        ReceiveStruct(plan_.ShapeOf(param), plan_.params[index], values);
      } else {
        values.push_back(FromC(builder_, param.type, Take(plan_.params[index].pieces[0])));
      }
    }
    if (!ir::ReturnsStruct(plan_.foreign)) return values;
    if (!plan_.result.by_address) {
      returned_ = builder_.InVar(builder_.Reserve(plan_.ShapeOf(*plan_.foreign.result).bytes));
    }
    values.push_back(returned_);
    return values;
  }

  void Return(Operand scalar) {
    const RegisterFile& registers = builder_.machine().registers();
    OperandList sources;
    if (plan_.result.by_address)
      sources.push_back(returned_.FixedTo(registers.c.results.integers[0]));
    for (const Piece& piece : plan_.result.pieces) {
      const Foreign::Param result = plan_.foreign.result.value_or(Foreign::Param());
      const Operand value = result.by_value
                                ? builder_.Load(piece.type, builder_.At(returned_, piece.offset))
                                : ToC(builder_, result, scalar);
      sources.push_back(value.FixedTo(piece.reg));
    }
    builder_.End({.op = Op::kReturn, .clobbers = ~registers.c.preserved}, {}, sources, {});
  }

 private:
  Operand Take(const Piece& piece) {
    if (piece.reg != kNoReg) return Operand::OfVar(arrivals_[taken_++].id);
    return builder_.Load(KindOf(piece.type), ir::ByteWidth(piece.type),
                         {Operand::InFrame(Area::kIncoming, piece.stack_offset)});
  }

  void ReceiveStruct(const CStruct& shape, const Passed& passed, OperandList& values) {
    const Operand memory =
        passed.by_address ? Take(passed.pieces[0]) : builder_.Reserve(shape.bytes);
    for (const Piece& piece : passed.pieces) {
      if (!passed.by_address)
        builder_.Store(piece.type, builder_.At(memory, piece.offset), Take(piece));
    }
    for (const auto& [type, offset] : shape.fields) {
      values.push_back(builder_.Load(type, builder_.At(memory, offset)));
    }
  }

  Builder& builder_;
  const Plan& plan_;
  OperandList arrivals_;
  size_t taken_ = 0;
  Operand returned_;
};

// The C function's caller has left the heap pointer and the shadow pointer in the context.
OperandList CallFromC(Builder& builder, Operand callee, Operands args, Types params,
                      Types results) {
  const Address heap = InContext(builder, offsetof(IngotContext, heap_pointer));
  const Address shadow = InContext(builder, offsetof(IngotContext, shadow_pointer));
  const IngotCall call = {callee, builder.Load(ir::kPtr, heap), builder.Load(ir::kPtr, shadow),
                          params, args};
  const Operand new_heap = builder.NewVar(Kind::kInteger);
  OperandList values = Call(builder, call, new_heap, results);
  builder.Store(ir::kPtr, shadow, call.shadow);
  const BlockId raised = builder.NewBlock(kRarely), returned = builder.NewBlock();
  builder.Branch(builder.Compare(Condition::kEq, 8, new_heap, 0), {raised, kRarely}, {returned});
  builder.Start(raised);
  CallHelper(builder, "ingot_uncaught_exception", {});
  builder.End({Op::kUnreachable}, {}, {}, {});
  builder.Start(returned);
  builder.Store(ir::kPtr, heap, new_heap);
  return values;
}

}  // namespace

Operand CallC(Builder& builder, const Foreign& foreign, const ir::TypeTable* types, Operands args) {
  const Plan plan(builder, foreign, types);
  const Operand callee = Operand::Symbol(builder.object().Foreign(foreign.symbol, foreign.is_weak));
  return Caller(builder, plan)
      .Call(callee, args, builder.machine().registers().c.preserved & kIntegerBank);
}

Operand CallHelper(Builder& builder, absl::string_view symbol, Operands args, Callee callee) {
  const RegisterFile& registers = builder.machine().registers();
  ObjectWriter& object = builder.object();
  const RegSet preserved = callee == Callee::kSlowPath ? registers.preserved_by_slow_paths
                                                       : registers.c.preserved & kIntegerBank;
  Instruction call = {.op = Op::kCall, .may_trap = true, .clobbers = ~preserved};
  OperandList sources = {Operand::Symbol(callee == Callee::kLibrary ? object.Foreign(symbol, false)
                                                                    : object.Hidden(symbol))};
  for (size_t index = 0; index < args.size(); ++index) {
    sources.push_back(args[index].FixedTo(registers.c.arguments.integers[index]));
    call.clobbers |= Only(sources.back().reg);
  }
  if (callee != Callee::kRuntimeWithResult) {
    builder.Append(call, {}, sources);
    return {};
  }
  const Operand result = builder.NewVar(Kind::kInteger);
  builder.Append(call, {result.FixedTo(registers.c.results.integers[0])}, sources);
  return result;
}

void BuildEntryPoint(Builder& builder, const Foreign& prototype, const ir::TypeTable& types,
                     uint32_t callee, const ir::Signature& signature) {
  const Plan plan(builder, prototype, &types);
  Called called(builder, plan);
  const OperandList results = CallFromC(builder, Operand::Symbol(callee), called.ReceiveParams(),
                                        signature.params, signature.results);
  called.Return(results.empty() ? Operand::Number(0) : results[0]);
}

void BuildCoroutineEntry(Builder& builder) {
  const Foreign prototype = {.params = {{ir::kPtr}, {ir::kRef}, {ir::kRef}},
                             .result = {{ir::kRef}}};
  const Plan plan(builder, prototype, nullptr);
  Called called(builder, plan);
  const OperandList args = called.ReceiveParams();
  called.Return(
      CallFromC(builder, args[0], {args[1], args[2]}, {ir::kRef, ir::kRef}, {ir::kRef})[0]);
}

void BuildConstructor(Builder& builder, absl::string_view symbol, Operand address) {
  const Foreign prototype;
  const Plan plan(builder, prototype, nullptr);
  Called called(builder, plan);
  CallHelper(builder, symbol, {address});
  called.Return({});
}

}  // namespace ingot::codegen::direct
