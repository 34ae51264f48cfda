#include "codegen/direct/select/calls.h"

#include "codegen/units/runtime_forms.h"

namespace ingot::codegen::direct {
namespace {

// Before the arguments come the heap pointer and the shadow pointer, and before the results the
// heap pointer.
constexpr size_t kPointersIn = 2, kPointersOut = 1;

// The registers of a list of values, less those of the pointers.
class Route {
 public:
  Route(Carriers carriers, size_t pointers)
      : integers_(carriers.integers.subspan(pointers)),
        floats_(carriers.floats),
        places_({static_cast<int>(integers_.size()), static_cast<int>(floats_.size())}) {}

  // kNoReg for a value that goes through the context.
  Reg Next(ir::TypeId type) {
    const auto index = type == ir::kV128 ? std::nullopt : places_.NextRegister(type == ir::kF64);
    if (!index) return kNoReg;
    return *index < integers_.size() ? integers_[*index] : floats_[*index - integers_.size()];
  }
  Address NextInContext(Builder& builder, ir::TypeId type) {
    return InContext(builder, places_.NextTransfer(type == ir::kV128));
  }

 private:
  const absl::Span<const Reg> integers_, floats_;
  Places places_;
};

// Adds the values that have registers to `fixed`, and stores the others.
void Send(Builder& builder, Route route, Types types, Operands values, OperandList& fixed) {
  for (size_t index = 0; index < types.size(); ++index) {
    const ir::TypeId type = types[index];
    Operand value = values[index];
    const Reg reg = route.Next(type);
    if (reg == kNoReg) {
      builder.Store(type, route.NextInContext(builder, type), value);
      continue;
    }
    if (type == ir::kF32 && value.is_var()) value = builder.Copy(value, Kind::kInteger, 4);
    fixed.push_back(value.FixedTo(reg));
  }
}

// Appends the instruction with `results` and then the values' registers as its results.
OperandList Receive(Builder& builder, Instruction instruction, OperandList results,
                    Operands sources, const Route& route, Types types) {
  OperandList values;
  Route first = route;
  for (const ir::TypeId type : types) {
    const Reg reg = first.Next(type);
    values.push_back(reg == kNoReg
                         ? Operand()
                         : builder.NewVar(IsFloatReg(reg) ? Kind::kFloat : Kind::kInteger));
    if (reg != kNoReg) results.push_back(values.back().FixedTo(reg));
  }
  builder.Append(instruction, results, sources);
  for (size_t index = 0; index < types.size(); ++index) {
    if (!values[index].is_var()) {
      values[index] = builder.Load(types[index], first.NextInContext(builder, types[index]));
    } else if (types[index] == ir::kF32) {
      values[index] = builder.Copy(values[index], Kind::kFloat, 4);
    }
  }
  return values;
}

OperandList SourcesOf(Builder& builder, const IngotCall& call) {
  const RegisterFile& registers = builder.machine().registers();
  const Carriers& carriers = registers.ingot.arguments;
  const bool is_direct = call.callee.form == Operand::kSymbol;
  OperandList sources = {is_direct ? call.callee : call.callee.FixedTo(registers.callee),
                         call.heap.FixedTo(carriers.integers[0]),
                         call.shadow.FixedTo(carriers.integers[1])};
  Send(builder, {carriers, kPointersIn}, call.types, call.args, sources);
  return sources;
}

RegSet ClobbersOfCall(const Builder& builder) {
  return ~builder.machine().registers().ingot.preserved;
}

}  // namespace

Address InContext(Builder& builder, size_t offset) {
  return {Operand::Symbol(builder.object().Context(), static_cast<int64_t>(offset))};
}

OperandList ReceiveParams(Builder& builder, Operand heap, Operand shadow, Types types) {
  const Carriers& carriers = builder.machine().registers().ingot.arguments;
  return Receive(builder, {Op::kEntry},
                 {heap.FixedTo(carriers.integers[0]), shadow.FixedTo(carriers.integers[1])}, {},
                 {carriers, kPointersIn}, types);
}

void Return(Builder& builder, Operand heap, Types types, Operands results) {
  const Carriers& carriers = builder.machine().registers().ingot.results;
  OperandList sources = {heap.FixedTo(carriers.integers[0])};
  Send(builder, {carriers, kPointersOut}, types, results, sources);
  builder.End({.op = Op::kReturn, .clobbers = ClobbersOfCall(builder)}, {}, sources, {});
}

void TailCall(Builder& builder, const IngotCall& call) {
  builder.End({.op = Op::kTailCall, .clobbers = ClobbersOfCall(builder)}, {},
              SourcesOf(builder, call), {});
}

OperandList Call(Builder& builder, const IngotCall& call, Operand new_heap, Types results) {
  const Carriers& carriers = builder.machine().registers().ingot.results;
  return Receive(builder, {.op = Op::kCall, .may_trap = true, .clobbers = ClobbersOfCall(builder)},
                 {new_heap.FixedTo(carriers.integers[0])}, SourcesOf(builder, call),
                 {carriers, kPointersOut}, results);
}

void StoreRaised(Builder& builder, Operand heap, Types types, Operands values) {
  builder.Store(ir::kPtr, InContext(builder, offsetof(IngotContext, heap_pointer)), heap);
  OperandList none;
  Send(builder, {{}, 0}, types, values, none);
}

OperandList ReceiveRaised(Builder& builder, Types types) {
  Route route({}, 0);
  OperandList values;
  for (const ir::TypeId type : types) {
    values.push_back(builder.Load(type, route.NextInContext(builder, type)));
  }
  return values;
}

}  // namespace ingot::codegen::direct
