// Calls of C functions, those of the Basis Library and those that a program imports.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pipeline/formats/ssa2/writer.h"

namespace ingot::ssa2 {
namespace {

using ir::Foreign;
using ir::TypeId;
using ir::ValueId;

// What the runtime's forwarding functions pass on; see runtime/sml/foreign.c.
constexpr size_t kMaxForwardedArguments = 32;

Foreign::Kind KindOf(const CFunction& function, const Foreign& foreign) {
  // The Basis Library does not declare that these collect, but the program's first thread gets an
  // object only when it is asked for.
  const bool asks_for_thread =
      foreign.symbol == "GC_getCurrentThread" || foreign.symbol == "GC_startSignalHandler";
  if (function.is_private && asks_for_thread) return Foreign::Kind::kCollects;
  switch (function.kind) {
    case CFunction::Kind::kImpure:
      return Foreign::Kind::kImpure;
    case CFunction::Kind::kPure:
      // To MLton a pure function may read what its arguments point to.
      for (const Foreign::Param& param : foreign.params) {
        if (param.type == ir::kPtr || !ir::IsScalar(param.type)) return Foreign::Kind::kImpure;
      }
      return foreign.result && ir::IsScalar(foreign.result->type) ? Foreign::Kind::kPure
                                                                  : Foreign::Kind::kImpure;
    case CFunction::Kind::kRuntime:
      return Foreign::Kind::kCollects;
  }
}

// C would find the sequences inside such an object by their headers, and not by their elements.
bool HoldsSequences(const ir::TypeTable& types, TypeId type) {
  return std::ranges::any_of(types[type].fields, [&](const ir::Field& field) {
    return types.kind(field.type) == ir::TypeKind::kSequence;
  });
}

// What is wrong with the arguments, if anything.
std::optional<std::string> CheckArguments(Writer& out, const CFunction& function,
                                          absl::string_view symbol, const ir::ValueList& args) {
  const size_t addresses = function.target.symbol.valid() ? 0 : 1;
  if (args.size() != function.params.size() ||
      args.size() != addresses + function.signed_params.size()) {
    return "the arguments do not match the C function's prototype";
  }
  for (size_t index = 0; index < args.size(); ++index) {
    const TypeId type = out.TypeOf(args[index]);
    if (type != out.declarations().TypeOf(function.params[index])) {
      return absl::StrCat("argument ", index + 1, " is not of the C function's type");
    }
    if (HoldsSequences(out.types(), type) && !absl::StartsWith(symbol, "Posix_Process_exec")) {
      return "passing C a ref or an array that holds arrays or strings is not supported";
    }
  }
  return std::nullopt;
}

// The IR calls C by name only, and a callback moves the stack that its caller runs on. So an
// indirect or reentrant call goes through the runtime, which is first told the real target.
void Forward(Writer& out, bool reenters, ValueId target, Foreign& foreign) {
  if (foreign.params.size() > kMaxForwardedArguments) {
    out.Fail(absl::StrCat("an indirect or reentrant C call has more than ", kMaxForwardedArguments,
                          " arguments"));
  }
  out.CallC("ingot_sml_set_c_target", Foreign::Kind::kImpure, {}, {target});
  const bool gives_real = foreign.result && ir::IsFloat(foreign.result->type);
  foreign.symbol = absl::StrCat(reenters ? "ingot_sml_call_reentrant" : "ingot_sml_call_indirect",
                                gives_real ? "_real" : "_word");
  if (foreign.kind == Foreign::Kind::kPure) foreign.kind = Foreign::Kind::kImpure;
}

}  // namespace

ValueId EmitCCall(Writer& out, const CFunction& function, TypeId result, ir::ValueList args) {
  const bool is_direct = function.target.symbol.valid();
  Foreign foreign;
  const Program& program = out.declarations().program();
  if (is_direct) foreign.symbol = std::string(program.Spelling(function.target));
  if (function.is_private && is_direct) {
    const bool is_numeric =
        foreign.symbol.starts_with("Real") || foreign.symbol.starts_with("Word");
    if (is_numeric && IsPrimitive(foreign.symbol)) {
      return EmitPrimitive(out, foreign.symbol, result, args);
    }
    if (IsMissingBasisSymbol(foreign.symbol)) {
      out.From(function.target.offset);
      return out.Fail(
          absl::StrCat("the Basis Library's C function `", foreign.symbol, "` is not supported"));
    }
  }
  const std::optional<std::string> fault = CheckArguments(out, function, foreign.symbol, args);
  if (fault) return out.Fail(*fault);
  ValueId target;
  if (!is_direct) {
    target = args[0];
    args.erase(args.begin());
  }

  const auto is_narrow = [](TypeId type) { return type == ir::kI8 || type == ir::kI16; };
  for (size_t index = 0; index < args.size(); ++index) {
    if (out.TypeOf(args[index]) == ir::kBool) args[index] = out.BoolToC(args[index]);
    const TypeId type = out.TypeOf(args[index]);
    foreign.params.push_back({type, is_narrow(type) && function.signed_params[index]});
  }
  const bool gives_sequence = out.types().kind(result) == ir::TypeKind::kSequence;
  TypeId c_result;
  if (function.has_result) {
    c_result = gives_sequence ? ir::kPtr : result;
    if (result == ir::kBool) c_result = ir::kI32;
    foreign.result = {c_result, is_narrow(c_result) && function.signed_result};
  }
  foreign.kind = KindOf(function, foreign);
  // SSA2 writes `reentrant` as it does the Basis Library's own calls of the collector.
  const bool reenters = function.kind == CFunction::Kind::kRuntime &&
                        !(function.is_private && IsBasisSymbol(foreign.symbol));
  if (!is_direct || reenters) {
    Forward(out, reenters, is_direct ? out.AddressOf(foreign.symbol) : target, foreign);
  }

  const ValueId value = out.Emit(ir::Op::kForeignCall, c_result, std::move(args),
                                 {out.Declare(std::move(foreign)).index});
  if (!function.has_result) return {};
  if (result == ir::kBool) return out.BoolFromC(value);
  if (!gives_sequence) return value;
  return out.Emit(ir::Op::kAnyAssume, result,
                  {out.CallC("ingot_sml_sequence_of", Foreign::Kind::kImpure, ir::kAny, {value})});
}

}  // namespace ingot::ssa2
