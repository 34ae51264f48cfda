// How a target's C functions take and give values, where LLVM leaves that to its front ends.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "pipeline/ir/c_struct.h"

namespace ingot::codegen {

inline constexpr uint32_t kWordBytes = 8;

// How one struct travels by value.
struct Passing {
  enum Kind : uint8_t {
    kPieces,     // As these values, read from it. LLVM finds each its register or stack slot.
    kOnStack,    // Copied to the stack's arguments.
    kByAddress,  // As the address of a copy.
  };
  struct Piece {
    ir::TypeId type;  // A bool is a whole byte.
    uint32_t offset = 0;
    uint32_t array_length = 0;     // If not 0, an array of the type, which LLVM keeps together.
    uint32_t stack_alignment = 0;  // If not 0, in place of the type's own.
    friend bool operator==(const Piece&, const Piece&) = default;
  };
  Kind kind = kPieces;
  std::vector<Piece> pieces = {};
};

// The registers that are still free in one list of parameters, or in a result.
struct Registers {
  int integers;
  int floats;

  // Takes all of them, or none.
  bool Reserve(Registers wanted);
};

// A result that is not passed in pieces is written to an address that the caller passes first.
struct CAbi {
  Registers arguments;
  Registers results;
  // A float takes an integer register if it is variadic, or if no float register is left.
  bool floats_use_integer_registers;
  // An i32 fills its register with its sign, even if it is unsigned. Narrower integers are widened
  // as their prototype says on every target.
  bool sign_extends_i32;
  std::reference_wrapper<Passing(const ir::CStruct&, bool is_variadic, Registers& free)>
      take_struct;

  void TakeScalar(ir::TypeId type, bool is_variadic, Registers& free) const;
};

bool IsVariadic(const ir::Foreign& foreign, size_t index);
// Whether a narrow integer is widened with its sign.
bool IsSigned(const ir::Foreign::Param& param);
// The type of a scalar parameter after C's default promotions.
ir::TypeId PromotedType(const ir::Foreign& foreign, size_t index);

// A rule that ABIs share: up to two integer words, and anything larger by address.
Passing TakeAsWords(const ir::CStruct& shape, Registers& free);

}  // namespace ingot::codegen
