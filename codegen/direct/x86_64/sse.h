// Selects SSE instructions.
#pragma once

#include <asmjit/x86.h>

#include "codegen/direct/x86_64/x86_64.h"

namespace ingot::codegen::direct::x86_64 {

using asmjit::InstId;
namespace Inst = asmjit::x86::Inst;

// For floats or vectors with one type of lanes.
class Sse {
 public:
  // What `cmpps` and `roundps` take.
  enum Comparison : uint8_t { kEqual, kLess, kLessOrEqual, kUnordered };
  enum Rounding : uint8_t { kAsSet = 4, kDown = 9, kUp = 10, kTowardZero = 11 };

  Sse(Builder& builder, Kind kind, ir::TypeId lane) : builder_(builder), kind_(kind), lane_(lane) {}

  InstId Either(InstId for_f32, InstId for_f64) const {
    return lane_ == ir::kF32 ? for_f32 : for_f64;
  }

  // An instruction that overwrites its first operand, which is the first source.
  Operand Tied(InstId id, Operands sources) {
    return builder_.Make({.op = Op::kNative, .is_tied = true, .code = id}, kind_, sources);
  }
  // One whose first operand is only written.
  Operand Plain(InstId id, Operands sources) {
    return builder_.Make({.op = Op::kNative, .code = id}, kind_, sources);
  }
  Operand ToInteger(InstId id, uint8_t size, Operands sources) {
    const Operand result = builder_.NewVar(Kind::kInteger);
    builder_.Append({.op = Op::kNative, .code = id}, {result.Shaped(size)}, sources);
    return result;
  }

  Operand Splat(uint64_t bits) { return builder_.Splat(lane_, bits); }
  Operand SignBits() { return Splat(uint64_t{1} << (ir::BitWidth(lane_) - 1)); }
  Operand And(Operand left, Operand right) { return Tied(Inst::kIdAndps, {left, right}); }
  Operand Or(Operand left, Operand right) { return Tied(Inst::kIdOrps, {left, right}); }
  Operand Xor(Operand left, Operand right) { return Tied(Inst::kIdXorps, {left, right}); }
  Operand Without(Operand value, Operand mask) { return Tied(Inst::kIdAndnps, {mask, value}); }

  Operand Compare(Comparison comparison, Operand left, Operand right) {
    return Tied(Either(Inst::kIdCmpps, Inst::kIdCmppd), {left, right, Operand::Number(comparison)});
  }
  Operand Round(Rounding rounding, Operand value) {
    return Plain(Either(Inst::kIdRoundps, Inst::kIdRoundpd), {value, Operand::Number(rounding)});
  }

  // The instructions give their second operand for two zeros or a NaN, so both orders are combined.
  // Where there is a NaN, the result is then made the canonical one.
  Operand Extreme(bool is_least, Operand left, Operand right) {
    const InstId id =
        is_least ? Either(Inst::kIdMinps, Inst::kIdMinpd) : Either(Inst::kIdMaxps, Inst::kIdMaxpd);
    const Operand one = Tied(id, {left, right}), other = Tied(id, {right, left});
    const Operand extreme = is_least ? Or(one, other) : And(one, other);
    const Operand is_nan = Compare(kUnordered, left, right);
    const Operand above_payload = Operand::Number(lane_ == ir::kF32 ? 10 : 13);
    const Operand payload = Tied(Either(Inst::kIdPsrld, Inst::kIdPsrlq), {is_nan, above_payload});
    return Without(Or(extreme, is_nan), payload);
  }

 private:
  Builder& builder_;
  const Kind kind_;
  const ir::TypeId lane_;
};

}  // namespace ingot::codegen::direct::x86_64
