// The table of operations: one row for each, inside its family. ops.h makes the enums from it, and
// ops.cc the OpInfos. A row is
//
//   OP(kName, Row(name, signature, effects, summary[, meaning on constants]).Trait()...)
//
// with the columns of OpInfo and the traits of `Row` in ops.cc. Stored modules name operations, so
// the order is free; but it does feed the hashes that choose where functions and units are cut.
#pragma once

// clang-format off
#define INGOT_OP_TABLE(FAMILY, OP) \
  FAMILY(Integer, /* Arithmetic on integers and bools. */ \
    OP(kAdd, Row("add", "int int -> int", 0, "Adds, wrapping around.", Wrapping<std::plus<>>).Commutes()) \
    OP(kSub, Row("sub", "int int -> int", 0, "Subtracts, wrapping around.", Wrapping<std::minus<>>)) \
    OP(kMul, Row("mul", "int int -> int", 0, "Multiplies, wrapping around.", Wrapping<std::multiplies<>>).Commutes()) \
    OP(kSDiv, Row("sdiv", "int int -> int", 0, "Signed quotient, toward zero and wrapping around. Division by 0 gives 0.", SignedDivide)) \
    OP(kUDiv, Row("udiv", "int int -> int", 0, "Unsigned quotient. Division by 0 gives 0.", UnsignedDivide)) \
    OP(kSRem, Row("srem", "int int -> int", 0, "Remainder of `sdiv`, with the dividend's sign. By 0 it is the dividend.", SignedRemainder)) \
    OP(kURem, Row("urem", "int int -> int", 0, "Remainder of `udiv`. By 0 it is the dividend.", UnsignedRemainder)) \
    OP(kAnd, Row("and", "bits bits -> bits", 0, "Bitwise and.", Wrapping<std::bit_and<>>).Commutes()) \
    OP(kOr, Row("or", "bits bits -> bits", 0, "Bitwise or.", Wrapping<std::bit_or<>>).Commutes()) \
    OP(kXor, Row("xor", "bits bits -> bits", 0, "Bitwise exclusive or.", Wrapping<std::bit_xor<>>).Commutes()) \
    OP(kNot, Row("not", "bits -> bits", 0, "Inverts every bit.", Not)) \
    OP(kNeg, Row("neg", "int -> int", 0, "Negates, wrapping around.", Negate)) \
    OP(kShl, Row("shl", "int int2 -> int", 0, "Shifts left, by the count modulo the width.", ShiftLeft)) \
    OP(kLShr, Row("lshr", "int int2 -> int", 0, "Shifts zeros in from the left, by the count modulo the width.", ShiftRight)) \
    OP(kAShr, Row("ashr", "int int2 -> int", 0, "Shifts the sign in from the left, by the count modulo the width.", ShiftRightSigned)) \
    OP(kRotl, Row("rotl", "int int2 -> int", 0, "Rotates left.", RotateLeft)) \
    OP(kRotr, Row("rotr", "int int2 -> int", 0, "Rotates right.", RotateRight)) \
    OP(kClz, Row("clz", "int -> int", 0, "Counts the zeros above the highest set bit: the width for 0.", LeadingZeros)) \
    OP(kCtz, Row("ctz", "int -> int", 0, "Counts the zeros below the lowest set bit: the width for 0.", TrailingZeros)) \
    OP(kPopCount, Row("popcount", "int -> int", 0, "Counts the bits that are set.", PopCount))) \
  FAMILY(Comparison, /* Comparisons of integers and bools. */ \
    OP(kEq, Row("eq", "bits bits -> bool", 0, "Equal.", Wrapping<std::equal_to<>>).Commutes()) \
    OP(kNe, Row("ne", "bits bits -> bool", 0, "Not equal.", Wrapping<std::not_equal_to<>>).Commutes()) \
    OP(kSLt, Row("slt", "int int -> bool", 0, "Signed less than.", CompareSigned<std::less<>>)) \
    OP(kSLe, Row("sle", "int int -> bool", 0, "Signed less than or equal.", CompareSigned<std::less_equal<>>)) \
    OP(kULt, Row("ult", "int int -> bool", 0, "Unsigned less than.", Wrapping<std::less<>>)) \
    OP(kULe, Row("ule", "int int -> bool", 0, "Unsigned less than or equal.", Wrapping<std::less_equal<>>))) \
  FAMILY(Float, /* Arithmetic on floats, and their comparisons. */ \
    OP(kFAdd, Row("fadd", "float float -> float", kRounds, "IEEE 754 sum. The sign and payload of a computed NaN are unspecified.", FloatBinary<std::plus<>>).Commutes()) \
    OP(kFSub, Row("fsub", "float float -> float", kRounds, "IEEE 754 difference.", FloatBinary<std::minus<>>)) \
    OP(kFMul, Row("fmul", "float float -> float", kRounds, "IEEE 754 product, never fused with a sum.", FloatBinary<std::multiplies<>>).Commutes()) \
    OP(kFDiv, Row("fdiv", "float float -> float", kRounds, "IEEE 754 quotient.", FloatBinary<std::divides<>>)) \
    OP(kFNeg, Row("fneg", "float -> float", 0, "Inverts the sign bit.", FloatNegate)) \
    OP(kFAbs, Row("fabs", "float -> float", 0, "Clears the sign bit.", FloatAbsolute)) \
    OP(kFSqrt, Row("fsqrt", "float -> float", kRounds, "Square root.", SquareRoot)) \
    OP(kFRound, Row("fround", "float -> float", kRounds, "Rounds to a whole number in the current rounding mode.", RoundToIntegral)) \
    OP(kFFloor, Row("ffloor", "float -> float", 0, "Rounds down to a whole number.", Floor)) \
    OP(kFCeil, Row("fceil", "float -> float", 0, "Rounds up to a whole number.", Ceiling)) \
    OP(kFTrunc, Row("ftrunc", "float -> float", 0, "Rounds toward zero to a whole number.", WholePart)) \
    OP(kFMin, Row("fmin", "float float -> float", 0, "The lesser, where -0 is below 0. A NaN if either is one.", Minimum).Commutes()) \
    OP(kFMax, Row("fmax", "float float -> float", 0, "The greater, where 0 is above -0. A NaN if either is one.", Maximum).Commutes()) \
    OP(kFCopySign, Row("fcopysign", "float float -> float", 0, "The first operand with the sign bit of the second.", CopySign)) \
    OP(kFma, Row("fma", "float float float -> float", kRounds, "a * b + c, rounded once.", MultiplyAdd)) \
    OP(kFEq, Row("feq", "float float -> bool", 0, "Equal: false for a NaN, true for the two zeros.", FloatBinary<std::equal_to<>>).Commutes()) \
    OP(kFLt, Row("flt", "float float -> bool", 0, "Less than: false for a NaN.", FloatBinary<std::less<>>)) \
    OP(kFLe, Row("fle", "float float -> bool", 0, "Less than or equal: false for a NaN.", FloatBinary<std::less_equal<>>))) \
  FAMILY(Conversion, /* From one scalar type to another. */ \
    OP(kZExt, Row("zext", "bits -> int2", 0, "Widens with zeros, to a wider type.", SameBits).StatesType()) \
    OP(kSExt, Row("sext", "int -> int2", 0, "Widens with the sign, to a wider type.", Extend).StatesType()) \
    OP(kTrunc, Row("trunc", "int -> bits2", 0, "Keeps the low bits, in a narrower type.", SameBits).StatesType()) \
    OP(kSToF, Row("stof", "int -> float", kRounds, "Converts a signed integer.", SignedToFloat).StatesType()) \
    OP(kUToF, Row("utof", "int -> float", kRounds, "Converts an unsigned integer.", UnsignedToFloat).StatesType()) \
    OP(kFToS, Row("ftos", "float -> int", 0, "Converts toward zero to a signed integer. It saturates, and NaN gives 0.", FloatToSigned).StatesType()) \
    OP(kFToU, Row("ftou", "float -> int", 0, "Converts toward zero to an unsigned integer. It saturates, and NaN gives 0.", FloatToUnsigned).StatesType()) \
    OP(kFConvert, Row("fconvert", "float -> float2", kRounds, "Converts to the other float type.", ConvertFloat).StatesType()) \
    OP(kBitcast, Row("bitcast", "scalar -> scalar2", 0, "The same bits as another scalar type of that width.", SameBits).StatesType())) \
  FAMILY(Lanewise, /* The same in each lane of a vector. The immediate is the lanes' type. */ \
    OP(kVecAdd, Row("vec.add", "v128 v128 -> v128", 0, "`add` in each integer lane.", Wrapping<std::plus<>>).Lanewise(kIntegerLanes)) \
    OP(kVecSub, Row("vec.sub", "v128 v128 -> v128", 0, "`sub` in each integer lane.", Wrapping<std::minus<>>).Lanewise(kIntegerLanes)) \
    OP(kVecMul, Row("vec.mul", "v128 v128 -> v128", 0, "`mul` in each integer lane.", Wrapping<std::multiplies<>>).Lanewise(kIntegerLanes)) \
    OP(kVecAnd, Row("vec.and", "v128 v128 -> v128", 0, "`and` in each integer lane.", Wrapping<std::bit_and<>>).Lanewise(kIntegerLanes)) \
    OP(kVecOr, Row("vec.or", "v128 v128 -> v128", 0, "`or` in each integer lane.", Wrapping<std::bit_or<>>).Lanewise(kIntegerLanes)) \
    OP(kVecXor, Row("vec.xor", "v128 v128 -> v128", 0, "`xor` in each integer lane.", Wrapping<std::bit_xor<>>).Lanewise(kIntegerLanes)) \
    OP(kVecShl, Row("vec.shl", "v128 int -> v128", 0, "`shl` of each integer lane, all by one count.", ShiftLeft).Lanewise(kIntegerLanes)) \
    OP(kVecLShr, Row("vec.lshr", "v128 int -> v128", 0, "`lshr` of each integer lane, all by one count.", ShiftRight).Lanewise(kIntegerLanes)) \
    OP(kVecAShr, Row("vec.ashr", "v128 int -> v128", 0, "`ashr` of each integer lane, all by one count.", ShiftRightSigned).Lanewise(kIntegerLanes)) \
    OP(kVecPopCount, Row("vec.popcount", "v128 -> v128", 0, "`popcount` of each integer lane.", PopCount).Lanewise(kIntegerLanes)) \
    OP(kVecAbs, Row("vec.abs", "v128 -> v128", 0, "The magnitude of each signed lane, wrapping around.", Magnitude).Lanewise(kIntegerLanes)) \
    OP(kVecSAddSat, Row("vec.sadd_sat", "v128 v128 -> v128", 0, "The signed sum in each lane, saturating.", SaturateSigned<std::plus<>>).Lanewise(kIntegerLanes)) \
    OP(kVecSSubSat, Row("vec.ssub_sat", "v128 v128 -> v128", 0, "The signed difference in each lane, saturating.", SaturateSigned<std::minus<>>).Lanewise(kIntegerLanes)) \
    OP(kVecUAddSat, Row("vec.uadd_sat", "v128 v128 -> v128", 0, "The unsigned sum in each lane, saturating.", SaturateUnsigned<std::plus<>>).Lanewise(kIntegerLanes)) \
    OP(kVecUSubSat, Row("vec.usub_sat", "v128 v128 -> v128", 0, "The unsigned difference in each lane, saturating.", SaturateUnsigned<std::minus<>>).Lanewise(kIntegerLanes)) \
    OP(kVecSMin, Row("vec.smin", "v128 v128 -> v128", 0, "The signed lesser in each lane.", Choose<CompareSigned<std::less<>>>).Lanewise(kIntegerLanes)) \
    OP(kVecSMax, Row("vec.smax", "v128 v128 -> v128", 0, "The signed greater in each lane.", Choose<CompareSigned<std::greater<>>>).Lanewise(kIntegerLanes)) \
    OP(kVecUMin, Row("vec.umin", "v128 v128 -> v128", 0, "The unsigned lesser in each lane.", Choose<Wrapping<std::less<>>>).Lanewise(kIntegerLanes)) \
    OP(kVecUMax, Row("vec.umax", "v128 v128 -> v128", 0, "The unsigned greater in each lane.", Choose<Wrapping<std::greater<>>>).Lanewise(kIntegerLanes)) \
    OP(kVecAverage, Row("vec.average", "v128 v128 -> v128", 0, "The unsigned mean in each lane, rounded up.", Average).Lanewise(kIntegerLanes)) \
    OP(kVecEq, Row("vec.eq", "v128 v128 -> v128", 0, "Ones in each integer lane where `eq` holds, and zeros elsewhere.", Mask<Wrapping<std::equal_to<>>>).Lanewise(kIntegerLanes)) \
    OP(kVecSLt, Row("vec.slt", "v128 v128 -> v128", 0, "The same for `slt`.", Mask<CompareSigned<std::less<>>>).Lanewise(kIntegerLanes)) \
    OP(kVecULt, Row("vec.ult", "v128 v128 -> v128", 0, "The same for `ult`.", Mask<Wrapping<std::less<>>>).Lanewise(kIntegerLanes)) \
    OP(kVecFEq, Row("vec.feq", "v128 v128 -> v128", 0, "The same for `feq`, in float lanes.", Mask<FloatBinary<std::equal_to<>>>).Lanewise(kFloatLanes)) \
    OP(kVecFLt, Row("vec.flt", "v128 v128 -> v128", 0, "The same for `flt`.", Mask<FloatBinary<std::less<>>>).Lanewise(kFloatLanes)) \
    OP(kVecFLe, Row("vec.fle", "v128 v128 -> v128", 0, "The same for `fle`.", Mask<FloatBinary<std::less_equal<>>>).Lanewise(kFloatLanes)) \
    OP(kVecFAdd, Row("vec.fadd", "v128 v128 -> v128", kRounds, "`fadd` in each float lane.", FloatBinary<std::plus<>>).Lanewise(kFloatLanes)) \
    OP(kVecFSub, Row("vec.fsub", "v128 v128 -> v128", kRounds, "`fsub` in each float lane.", FloatBinary<std::minus<>>).Lanewise(kFloatLanes)) \
    OP(kVecFMul, Row("vec.fmul", "v128 v128 -> v128", kRounds, "`fmul` in each float lane.", FloatBinary<std::multiplies<>>).Lanewise(kFloatLanes)) \
    OP(kVecFDiv, Row("vec.fdiv", "v128 v128 -> v128", kRounds, "`fdiv` in each float lane.", FloatBinary<std::divides<>>).Lanewise(kFloatLanes)) \
    OP(kVecFSqrt, Row("vec.fsqrt", "v128 -> v128", kRounds, "`fsqrt` in each float lane.", SquareRoot).Lanewise(kFloatLanes)) \
    OP(kVecFRound, Row("vec.fround", "v128 -> v128", kRounds, "`fround` in each float lane.", RoundToIntegral).Lanewise(kFloatLanes)) \
    OP(kVecFFloor, Row("vec.ffloor", "v128 -> v128", 0, "`ffloor` in each float lane.", Floor).Lanewise(kFloatLanes)) \
    OP(kVecFCeil, Row("vec.fceil", "v128 -> v128", 0, "`fceil` in each float lane.", Ceiling).Lanewise(kFloatLanes)) \
    OP(kVecFTrunc, Row("vec.ftrunc", "v128 -> v128", 0, "`ftrunc` in each float lane.", WholePart).Lanewise(kFloatLanes)) \
    OP(kVecFMin, Row("vec.fmin", "v128 v128 -> v128", 0, "`fmin` in each float lane.", Minimum).Lanewise(kFloatLanes)) \
    OP(kVecFMax, Row("vec.fmax", "v128 v128 -> v128", 0, "`fmax` in each float lane.", Maximum).Lanewise(kFloatLanes))) \
  FAMILY(Vector, /* Vectors as wholes, and from lanes of one type to those of another. */ \
    OP(kVecMake, Row("vec.make", "i64 i64 -> v128", 0, "A vector of its low and its high half.")) \
    OP(kVecSplat, Row("vec.splat", "number -> v128", 0, "A vector with the operand in every lane.")) \
    OP(kVecExtract, Row("vec.extract", "v128 -> number", 0, "One lane (its index from the lowest bits).").With(kNumber).StatesType()) \
    OP(kVecReplace, Row("vec.replace", "v128 number -> v128", 0, "The vector with one lane replaced (its index).").With(kNumber)) \
    OP(kVecShuffle, Row("vec.shuffle", "v128 v128 i64 i64 -> v128", 0, "Picks among the 32 bytes of two vectors, by the 16 bytes of two integers, each modulo 32. It is fast if those are constants.")) \
    OP(kVecSwizzle, Row("vec.swizzle", "v128 v128 -> v128", 0, "Picks among the bytes of the first vector, by those of the second. An index past 15 gives 0.")) \
    OP(kVecSigns, Row("vec.signs", "v128 -> i32", 0, "The top bit of each integer lane, with the first lane's lowest.").Lanes(kIntegerLanes)) \
    OP(kVecSExt, Row("vec.sext", "v128 -> v128", 0, "Widens the i8, i16 or i32 lanes of the low half to twice their width, with the sign.").Lanes(kNarrowLanes)) \
    OP(kVecZExt, Row("vec.zext", "v128 -> v128", 0, "The same with zeros.").Lanes(kNarrowLanes)) \
    OP(kVecSNarrow, Row("vec.snarrow", "v128 v128 -> v128", 0, "Makes signed i8, i16 or i32 lanes of two vectors whose signed lanes are twice as wide, saturating.").Lanes(kNarrowLanes)) \
    OP(kVecUNarrow, Row("vec.unarrow", "v128 v128 -> v128", 0, "The same, but it makes unsigned lanes of the signed ones.").Lanes(kNarrowLanes)) \
    OP(kVecSToF, Row("vec.stof", "v128 -> v128", kRounds, "Makes float lanes of the first i32 lanes, by `stof`.").Lanes(kFloatLanes)) \
    OP(kVecUToF, Row("vec.utof", "v128 -> v128", kRounds, "The same by `utof`.").Lanes(kFloatLanes)) \
    OP(kVecFToS, Row("vec.ftos", "v128 -> v128", 0, "Makes i32 lanes of the float lanes, by `ftos`. Those left over are 0.").Lanes(kFloatLanes)) \
    OP(kVecFToU, Row("vec.ftou", "v128 -> v128", 0, "The same by `ftou`.").Lanes(kFloatLanes)) \
    OP(kVecFConvert, Row("vec.fconvert", "v128 -> v128", kRounds, "Converts the first two float lanes to the other float type. Lanes left over are 0.").Lanes(kFloatLanes))) \
  FAMILY(Value, /* Values of any type, and mutable locals. */ \
    OP(kCopy, Row("copy", "T -> T", 0, "The operand itself.")) \
    OP(kSelect, Row("select", "bool T T -> T", 0, "The second operand if the first is true, else the third.")) \
    OP(kBogus, Row("bogus", "-> T", 0, "Zero for a scalar or a vector. Otherwise a placeholder that may be passed, stored and compared with `same`, but not looked into.").StatesType().BeforeLayout()) \
    OP(kKeepAlive, Row("keep_alive", "T ->", kOrdered, "Keeps the operand reachable up to here.")) \
    OP(kLocalGet, Row("local.get", "* -> local", kReads, "Reads a mutable local.").With(kLocal).BeforeLayout()) \
    OP(kLocalSet, Row("local.set", "* local ->", kWrites, "Writes a mutable local.").With(kLocal).BeforeLayout())) \
  FAMILY(Record, /* Records, sums and captures. */ \
    OP(kNew, Row("new", "* fields... -> object", kMakes, "Makes a record, a variant of a sum, or the captures of a set of closures.").With(kVariant).StatesType().BeforeLayout()) \
    OP(kGet, Row("get", "* object -> field", kLoads, "Reads a field. A sum must hold the named variant.").With(kVariant, kField).BeforeLayout()) \
    OP(kSet, Row("set", "* object field ->", kOrdered, "Writes a mutable field. A sum must hold the named variant.").With(kVariant, kField).BeforeLayout()) \
    OP(kSame, Row("same", "T T -> bool", 0, "Whether two values are one. Exact for scalars (by bits), code, variants without fields, integers in an `any` and values with an identity. Other values that are equal may give either answer.").Commutes())) \
  FAMILY(Sequence, /* Sequences. */ \
    OP(kSeqNew, Row("seq.new", "* i64 -> sequence", kMakesAnySize, "A sequence of that many elements, every field `bogus`. A length too great, or negative, ends the program as out of memory.").StatesType().BeforeLayout()) \
    OP(kSeqAlloc, Row("seq.alloc", "* i64 -> sequence", kMakesAnySize, "As `seq.new`, but a field is unspecified until it is written.").StatesType().BeforeLayout()) \
    OP(kSeqOf, Row("seq.of", "* fields... -> sequence", kMakesAnySize, "A sequence of the given fields, one element after another.").StatesType().BeforeLayout()) \
    OP(kSeqLength, Row("seq.length", "* sequence -> i64", kGuarded, "The number of elements.").BeforeLayout()) \
    OP(kSeqGet, Row("seq.get", "* sequence i64 -> field", kLoads, "Reads a field of an element. The index must be in range.").With(kNone, kField).BeforeLayout()) \
    OP(kSeqSet, Row("seq.set", "* sequence i64 field ->", kOrdered, "Writes a mutable field of an element. The index must be in range.").With(kNone, kField).BeforeLayout()) \
    OP(kSeqCopy, Row("seq.copy", "* sequence i64 sequence2 i64 i64 ->", kOrdered, "Copies elements: to, at, from, at, count. The ranges must be valid, and may overlap. The fields have the same types, and those of the first are mutable.").BeforeLayout()) \
    OP(kSeqFreeze, Row("seq.freeze", "* sequence -> sequence2", kOrdered, "The same sequence as a type with the same tag and field types. A field that becomes immutable must not be written again.").StatesType().BeforeLayout()) \
    OP(kSeqLoad, Row("seq.load", "* sequence i64 -> scalar", kLoads, "Reads a little-endian number at a byte offset of a sequence of i8, aligned or not.").StatesType().BeforeLayout()) \
    OP(kSeqStore, Row("seq.store", "* sequence i64 scalar ->", kOrdered, "Writes a little-endian number at a byte offset of a sequence of mutable i8.").BeforeLayout())) \
  FAMILY(Any, /* The type `any`. */ \
    OP(kAnyFrom, Row("any.from", "* T -> any", 0, "Wraps the low 63 bits of an i64, a sequence, or a value of a tagged type. It allocates nothing.").BeforeLayout()) \
    OP(kAnyAssume, Row("any.assume", "* any -> T", kGuarded, "Unwraps without a test: the operand must hold that type, or one that extends it. An i64 is sign-extended.").StatesType().BeforeLayout()) \
    OP(kAnyTag, Row("any.tag", "any -> i32", kGuarded, "The tag of the wrapped value's type: 0 if it has none, and -1 for an integer.").BeforeLayout()) \
    OP(kAnyBits, Row("any.bits", "any -> i64", 0, "2n + 1 for the integer n, and for a reference some even number.").BeforeLayout()) \
    OP(kAnyHash, Row("any.hash", "any -> i64", kOrdered, "A number that stays the same for an integer, or for a value with an identity, however the collector moves it. It is otherwise unspecified.").BeforeLayout()) \
    OP(kAnyFromBits, Row("any.from_bits", "i64 -> any", kGuarded, "The integer n, from 2n + 1. The operand must be odd.").BeforeLayout())) \
  FAMILY(Weak, /* Weak references. */ \
    OP(kWeakNew, Row("weak.new", "* T -> weak", kMakesAnySize, "A reference that does not keep its target alive.").StatesType().BeforeLayout()) \
    OP(kWeakGet, Row("weak.get", "* weak -> T", kLoads, "The target, or `bogus` once it has been collected.").BeforeLayout()) \
    OP(kWeakAlive, Row("weak.alive", "* weak -> bool", kLoads, "Whether the target is still there. Ask after `weak.get`, to learn whether its result is good.").BeforeLayout())) \
  FAMILY(Function, /* Functions as values. */ \
    OP(kCode, Row("code", "* -> code", 0, "The address of a function, for `call_indirect`.").With(kFunction).StatesType()) \
    OP(kClosure, Row("closure", "* captures -> closure", kMakes, "A closure of a function whose first parameter takes these captures. The functions that take one type of captures are a set of closures. It has no identity: `same` tells it from closures of other functions or captures, and perhaps from equal ones.").With(kFunction).StatesType().Until(Stage::kSource))) \
  FAMILY(Stack, /* Coroutines. */ \
    OP(kStackNew, Row("stack.new", "* code any -> stack", kMakesAnySize, "A suspended coroutine. The first switch to it calls the code, of type (any, any) -> (any), on this operand and the value sent. When that returns, the result goes to the stack that last switched to it.").StatesType().BeforeLayout()) \
    OP(kStackCurrent, Row("stack.current", "* -> stack", kReads | kGuarded | kSafepoint, "The running coroutine; at first, the program's own.").StatesType().BeforeLayout()) \
    OP(kStackSwitch, Row("stack.switch", "* stack any -> any", kCalls, "Suspends the running coroutine and sends a value to a suspended one. It gives the value that is later sent back.").BeforeLayout())) \
  FAMILY(Foreign, /* C and raw memory. */ \
    OP(kForeignCall, Row("ccall", "* arguments... -> result", kCalls, "Calls a C function.").With(kForeign)) \
    OP(kForeignAddress, Row("caddress", "-> ptr", 0, "The address of a C symbol.").With(kForeign)) \
    OP(kPtrAdd, Row("ptr.add", "ptr i64 -> ptr", 0, "Adds a number of bytes to an address.", Wrapping<std::plus<>>)) \
    OP(kPtrLoad, Row("ptr.load", "ptr -> scalar", kLoads, "Reads raw memory, aligned or not. A bool is true if its byte is not 0.").StatesType()) \
    OP(kPtrStore, Row("ptr.store", "ptr scalar ->", kOrdered, "Writes raw memory, aligned or not."))) \
  FAMILY(Memory, /* Guarded memories. */ \
    OP(kMemLoad, Row("mem.load", "ptr int -> data", kOrdered, "Reads a guarded memory at an unsigned address plus a constant (offset), aligned or not. It traps unless all the bytes are in the memory.").With(kNumber).StatesType()) \
    OP(kMemStore, Row("mem.store", "ptr int data ->", kOrdered, "Writes a guarded memory in the same way (offset).").With(kNumber))) \
  FAMILY(Marker, /* Profile markers. */ \
    OP(kEnter, Row("enter", "->", kWrites, "Marks the start of a source function's code, for profiles.").With(kSourceFunction).ScopeMarker()) \
    OP(kLeave, Row("leave", "->", kWrites, "Marks the end of the innermost source function, which it names.").With(kSourceFunction).ScopeMarker()) \
    OP(kCount, Row("count", "->", kWrites, "Counts one entry of a source function.").With(kSourceFunction).ProfileMarker())) \
  FAMILY(Object, /* Objects and references, from `layout` on. */ \
    OP(kObjNew, Row("obj.new", "* fields... -> ref", kMakes, "Makes an object (tag, 1 if it has an identity, and for a sequence the fields in an element). Its fields lie in this order. Those of an element must be scalars by falling width, then references.").With(kNumber, kNumber, kNumber).AfterLayout()) \
    OP(kObjNewSequence, Row("obj.new_sequence", "i64 -> ref", kMakesAnySize, "Makes a zeroed sequence (tag, bytes in an element, references at an element's end).").With(kNumber, kNumber, kNumber).AfterLayout()) \
    OP(kObjAllocSequence, Row("obj.alloc_sequence", "i64 -> ref", kMakesAnySize, "As `obj.new_sequence`, but elements without references are not zeroed.").With(kNumber, kNumber, kNumber).AfterLayout()) \
    OP(kObjTag, Row("obj.tag", "ref -> i32", kGuarded, "The tag in an object's header.").AfterLayout()) \
    OP(kObjLoad, Row("obj.load", "ref -> T", kLoads, "Reads a field (offset, alias class). Accesses of different classes never overlap; class 0 is immutable.").With(kNumber, kNumber).StatesType().AfterLayout()) \
    OP(kObjStore, Row("obj.store", "ref T ->", kOrdered, "Writes a field (offset, alias class), with the write barrier for a reference.").With(kNumber, kNumber).AfterLayout()) \
    OP(kObjLoadElement, Row("obj.load_element", "ref i64 -> T", kLoads, "Reads a field of an element (offset in it, alias class, bytes in an element).").With(kNumber, kNumber, kNumber).StatesType().AfterLayout()) \
    OP(kObjStoreElement, Row("obj.store_element", "ref i64 T ->", kOrdered, "Writes a field of an element (offset in it, alias class, bytes in an element).").With(kNumber, kNumber, kNumber).AfterLayout()) \
    OP(kObjCopyElements, Row("obj.copy_elements", "ref i64 ref i64 i64 ->", kOrdered, "As `seq.copy` (bytes in an element, references in it).").With(kNumber, kNumber).AfterLayout()) \
    OP(kObjAddress, Row("obj.address", "ref -> ptr", kOrdered, "An address inside an object (offset), good until the next safepoint.").With(kNumber).AfterLayout()) \
    OP(kObjFreeze, Row("obj.freeze", "ref -> ref", kOrdered, "The same object. Immutable fields that were written before are read only through this result.").AfterLayout()) \
    OP(kRefBits, Row("ref.bits", "ref -> i64", 0, "The word in a reference: stable if it is odd or zero, and otherwise only known to be even.", SameBits).AfterLayout()) \
    OP(kRefFromBits, Row("ref.from_bits", "i64 -> ref", kGuarded, "An odd word as a reference.", SameBits).AfterLayout())) \
  FAMILY(Gc, /* What `insert-heap-checks` and `gc-roots` add for the collector. */ \
    OP(kHeapCollect, Row("heap.collect", "->", kCalls, "Makes room for an allocation (words), and serves signals.").With(kNumber).From(Stage::kChecked)) \
    OP(kRootSpill, Row("root.spill", "ref ->", kOrdered, "Saves a reference in its slot of the frame (slot).").With(kNumber).From(Stage::kRooted)) \
    OP(kRootReload, Row("root.reload", "ref ->", kOrdered, "Makes a reference usable again after a safepoint, from its slot (slot).").With(kNumber).From(Stage::kRooted)) \
    OP(kRootFrame, Row("root.frame", "* references... ->", kOrdered, "The saved references that live across the safepoint that follows at once.").From(Stage::kRooted))) \
  FAMILY(Terminator, /* What ends a block. */ \
    OP(kJump, Row("jump", "->", 0, "Goes to a block.").Edges(1)) \
    OP(kSwitch, Row("switch", "* T ->", 0, "Goes to the block for an integer, a bool or a sum's variant.")) \
    OP(kReturn, Row("return", "* results... ->", kWrites, "Returns to the caller.")) \
    OP(kRaise, Row("raise", "* values... ->", kWrites, "Goes to the handler of the nearest call that has one.")) \
    OP(kUnreachable, Row("unreachable", "->", 0, "Must never be reached.")) \
    OP(kTrap, Row("trap", "* sequence ->", kWrites, "Ends the program with a message, which is a sequence of i8, or returns to the C function that catches traps. No handler sees it.")) \
    OP(kCall, Row("call", "* arguments... ->", kCalls, "Calls a function, with a return edge and perhaps a handler edge.").With(kFunction).Call()) \
    OP(kTailCall, Row("tail_call", "* arguments... ->", kOrdered, "Calls a function in place of this one, without growing the stack.").With(kFunction).TailCall()) \
    OP(kCallIndirect, Row("call_indirect", "* callee arguments... ->", kCalls, "As `call`, of a `code` or a closure. From `layout` on it names the code's type (type).").With(kType).Call()) \
    OP(kTailCallIndirect, Row("tail_call_indirect", "* callee arguments... ->", kOrdered, "As `tail_call`, of a `code` or a closure. From `layout` on it names the code's type (type).").With(kType).TailCall()) \
    OP(kSAddChecked, Row("sadd_checked", "int int ->", 0, "Signed sum, or the overflow edge.", CheckedSigned<std::plus<>>).Commutes().Checked()) \
    OP(kSSubChecked, Row("ssub_checked", "int int ->", 0, "Signed difference, or the overflow edge.", CheckedSigned<std::minus<>>).Checked()) \
    OP(kSMulChecked, Row("smul_checked", "int int ->", 0, "Signed product, or the overflow edge.", CheckedSigned<std::multiplies<>>).Commutes().Checked()) \
    OP(kSDivChecked, Row("sdiv_checked", "int int ->", 0, "Signed quotient, or the overflow edge, which a divisor of 0 takes too.", CheckedDivide).Checked()) \
    OP(kUAddChecked, Row("uadd_checked", "int int ->", 0, "Unsigned sum, or the overflow edge.", CheckedUnsigned<std::plus<>>).Commutes().Checked()) \
    OP(kUSubChecked, Row("usub_checked", "int int ->", 0, "Unsigned difference, or the overflow edge.", CheckedUnsigned<std::minus<>>).Checked()) \
    OP(kUMulChecked, Row("umul_checked", "int int ->", 0, "Unsigned product, or the overflow edge.", CheckedUnsigned<std::multiplies<>>).Commutes().Checked()) \
    OP(kAnyCast, Row("any.cast", "* any ->", 0, "Unwraps an i64 or a type with a tag from 1 up, also from a type that extends it, or takes the failure edge.").With(kType).BeforeLayout().Edges(2)) \
    OP(kHeapCheck, Row("heap.check", "->", kOrdered, "Tests for room to allocate (words).").With(kNumber).From(Stage::kChecked).Edges(2)))
// clang-format on
