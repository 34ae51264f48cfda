// The two ends of a call between Ingot's functions: see Convention.
#pragma once

#include "codegen/direct/builder.h"

namespace ingot::codegen::direct {

using Types = absl::Span<const ir::TypeId>;

// A field of IngotContext.
Address InContext(Builder& builder, size_t offset);

// Defines the two pointers, and gives the parameters.
OperandList ReceiveParams(Builder& builder, Operand heap, Operand shadow, Types types);
void Return(Builder& builder, Operand heap, Types types, Operands results);

struct IngotCall {
  Operand callee, heap, shadow;
  Types types;
  Operands args;
};
void TailCall(Builder& builder, const IngotCall& call);
// Defines `new_heap`, and gives the results. If it is null they are not to be used.
OperandList Call(Builder& builder, const IngotCall& call, Operand new_heap, Types results);

// An exception's values, and the heap pointer, travel in the context.
void StoreRaised(Builder& builder, Operand heap, Types types, Operands values);
OperandList ReceiveRaised(Builder& builder, Types types);

}  // namespace ingot::codegen::direct
