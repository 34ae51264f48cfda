#include "tests/pipeline/passes/caller_writer.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "pipeline/formats/formats.h"
#include "pipeline/support/status_macros.h"

namespace ingot::golden {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::Substitute;
using ir::TypeId;
using ir::TypeKind;
using Types = std::vector<TypeId>;

constexpr char kPrelude[] = R"(
foreign @print.char(i32) symbol "ingot_print_char"
foreign @print.integer(i64) symbol "ingot_print_i64"
foreign @print.float(f64) symbol "ingot_print_f64"
foreign @collect.all() symbol "ingot_collect" collects
func @trace(%number: i64) {
  ccall @print.integer(%number)
  ccall @print.char(32)
  return
}
)";

// Instructions that print a text. Strings do not exist at every stage.
std::string Say(absl::string_view text) {
  std::string code;
  for (const int letter : text) StrAppend(&code, "ccall @print.char(", letter, ")\n");
  return code;
}

// Such as "%v0: i64, %v1: bool", or without `named` the types alone.
std::string List(const ir::TypeTable& table, const Types& types, bool named) {
  std::vector<std::string> parts;
  for (const TypeId type : types) {
    parts.push_back(StrCat(named ? StrCat("%v", parts.size(), ": ") : "", table.Describe(type)));
  }
  return absl::StrJoin(parts, ", ");
}

std::string Head(const ir::TypeTable& table, absl::string_view name, const ir::Signature& signature,
                 bool named) {
  std::string head = StrCat("func @", name, "(", List(table, signature.params, named), ")");
  if (!signature.returns) head += " -> never";
  if (!signature.results.empty()) {
    StrAppend(&head, " -> (", List(table, signature.results, false), ")");
  }
  if (signature.raises) StrAppend(&head, " raises (", List(table, signature.raised, false), ")");
  return head;
}

class Writer {
 public:
  Writer(const GoldenFile& file, std::string declarations)
      : file_(file), text_(StrCat(declarations, file.support, kPrelude)) {}

  absl::StatusOr<std::string> Finish(const ir::Module& tested) && {
    if (tested.stage >= ir::Stage::kLaidOut) text_ += "foreign @print_object(ref)\n";
    AddStubs(tested);
    INGOT_ASSIGN_OR_RETURN(const ir::Module callees,
                           formats::ReadModule(formats::Format::kText, "the support", text_));
    std::string calls;
    for (size_t index = 0; index < file_.runs.size(); ++index) {
      INGOT_RETURN_IF_ERROR(AddRun(callees, index));
      StrAppend(&calls, "call @run.", index, "()\n", Say("\n"));
    }
    return StrCat(text_, "entry @main\nfunc @main() {\n", calls, "return\n}\n");
  }

 private:
  // Instructions that print the variables %v0, %v1 and so on.
  std::string ShowAll(const ir::TypeTable& table, const Types& types) {
    std::string code;
    for (size_t index = 0; index < types.size(); ++index) {
      StrAppend(&code, Say(index > 0 ? ", " : ""), Show(table, types[index], StrCat("%v", index)));
    }
    return code;
  }

  std::string Show(const ir::TypeTable& table, TypeId type, absl::string_view variable) {
    const std::string name = StrCat("@\"show ", table.Describe(type), "\"");
    if (printers_.insert(name).second) {
      const std::string body = PrinterBody(table, type);
      StrAppend(&text_, "func ", name, "(%value: ", table.Describe(type), ") {\n", body,
                "return\n}\n");
    }
    return StrCat("call ", name, "(", variable, ")\n");
  }

  std::string ShowFields(const ir::TypeTable& table, const std::vector<ir::Field>& fields,
                         absl::string_view variant) {
    std::string code = Say("(");
    for (size_t index = 0; index < fields.size(); ++index) {
      const std::string field = StrCat("%field", variant, index);
      StrAppend(&code, Say(index > 0 ? ", " : ""), field, " = get[", variant,
                variant.empty() ? "" : ", ", index, "] %value\n",
                Show(table, fields[index].type, field));
    }
    return code + Say(")");
  }

  std::string ShowSum(const ir::TypeTable& table, const ir::Type& sum) {
    std::string cases, arms;
    for (const auto& [name, fields, number] : sum.variants) {
      StrAppend(&cases, cases.empty() ? "" : ", ", name, ": is_", name);
      StrAppend(&arms, "is_", name, ":\n", Say(name),
                fields.empty() ? "" : ShowFields(table, fields, name), "jump done\n");
    }
    return StrCat("switch %value { ", cases, " }\n", arms, "done:\n");
  }

  std::string ShowSequence(const ir::TypeTable& table, TypeId element) {
    return Substitute(R"($0%length = seq.length %value
      switch %length { 0: done, default: loop(0) }
    loop(%index: i64):
      %element = seq.get %value, %index
      $1%next = add %index, 1
      %is_last = eq %next, %length
      if %is_last then done else more
    more:
      $2jump loop(%next)
    done:
      $3)",
                      Say("["), Show(table, element, "%element"), Say(", "), Say("]"));
  }

  std::string PrinterBody(const ir::TypeTable& table, TypeId id) {
    const ir::Type& type = table[id];
    switch (type.kind) {
      case TypeKind::kBool:
        return StrCat("if %value then yes else no\nyes:\n", Say("true"), "return\nno:\n",
                      Say("false"));
      case TypeKind::kI8:
      case TypeKind::kI16:
      case TypeKind::kI32:
        return "%wide: i64 = sext %value\nccall @print.integer(%wide)\n";
      case TypeKind::kI64:
        return "ccall @print.integer(%value)\n";
      case TypeKind::kF32:
        return "%wide: f64 = fconvert %value\nccall @print.float(%wide)\n";
      case TypeKind::kF64:
        return "ccall @print.float(%value)\n";
      case TypeKind::kRef:
        return "ccall @print_object(%value)\n";
      case TypeKind::kAny:
        return StrCat("%number = any.cast[i64] %value else object\n",
                      "ccall @print.integer(%number)\nreturn\nobject:\n", Say("tagged "),
                      "%tag = any.tag %value\n", Show(table, ir::kI32, "%tag"));
      case TypeKind::kRecord:
      case TypeKind::kCaptures:
        return ShowFields(table, type.fields, "");
      case TypeKind::kSum:
        return ShowSum(table, type);
      case TypeKind::kSequence:
        return ShowSequence(table, type.fields[0].type);
      case TypeKind::kClosure:
        if (!type.signature.params.empty() || type.signature.results.size() != 1) break;
        return StrCat(Say("<"), "%v0 = call_indirect %value()\n",
                      ShowAll(table, type.signature.results), Say(">"));
      default:
        break;
    }
    return Say(table.Describe(id));
  }

  // What a stub does in its nth call: it raises -n if it may and 3 divides n. Otherwise its results
  // are 10n, 10n + 1 and so on, or as bools whether 3 does not divide n.
  std::string Answer(const ir::Module& module, const std::string& counter,
                     const ir::Signature& signature) {
    const bool is_laid_out = module.stage >= ir::Stage::kLaidOut;
    StrAppend(&text_, "global ", counter,
              is_laid_out ? ": ref = new i64 0 mutable\n" : ": record(mut i64) = new 0\n");
    std::string code = Substitute(R"(%before: i64 = $0 $2
      %turn = add %before, 1
      $1 $2, %turn
      %rest = urem %turn, 3
      %succeeds = ne %rest, 0
      %tenfold = mul %turn, 10
      %error = neg %turn
    )",
                                  is_laid_out ? "obj.load[0, 1]" : "get[0]",
                                  is_laid_out ? "obj.store[0, 1]" : "set[0]", counter);
    const std::vector<std::string> errors(signature.raised.size(), "%error");
    const std::string failure = StrCat("raise ", absl::StrJoin(errors, ", "), "\n");
    if (!signature.returns) return code + failure;
    if (signature.raises) {
      StrAppend(&code, "if %succeeds then good else bad\nbad:\n", failure, "good:\n");
    }
    std::vector<std::string> results;
    for (const TypeId type : signature.results) {
      const size_t index = results.size();
      results.push_back(type == ir::kBool ? "%succeeds" : StrCat("%result", index));
      StrAppend(&code, "%result", index, " = add %tenfold, ", index, "\n");
    }
    return StrCat(code, "return ", absl::StrJoin(results, ", "), "\n");
  }

  std::string StubBody(const ir::Module& module, const std::string& name,
                       const ir::Signature& signature) {
    const std::string shown = ShowAll(module.types, signature.params);
    return StrCat(Say(name + "("), shown, Say(") "), Answer(module, "@turns." + name, signature));
  }

  // For each import and foreign that neither the support nor the runtime defines.
  void AddStubs(const ir::Module& module) {
    for (const ir::Function& function : module.functions) {
      if (function.linkage != ir::Linkage::kImported ||
          absl::StrContains(file_.support, StrCat("func @", function.name, "("))) {
        continue;
      }
      const std::string body = StubBody(module, function.name, function.signature);
      StrAppend(&text_, "export ", Head(module.types, function.name, function.signature, true),
                " {\nccall @collect.all()\n", body, "}\n");
    }
    for (const ir::Foreign& foreign : module.foreigns) {
      const std::string c_name = StrCat(" c_name \"", foreign.symbol, "\"");
      if (foreign.symbol.starts_with("ingot_") || absl::StrContains(file_.support, c_name))
        continue;
      ir::Signature signature;
      for (const ir::Foreign::Param& param : foreign.params) signature.params.push_back(param.type);
      if (foreign.result) signature.results = {foreign.result->type};
      const std::string body = StubBody(module, foreign.name, signature);
      StrAppend(&text_, Head(module.types, "stub." + foreign.name, signature, true), c_name, " {\n",
                body, "}\n");
    }
  }

  absl::Status AddRun(const ir::Module& module, size_t index) {
    const std::string& call = file_.runs[index].call;
    const std::string name = call.substr(1, call.find('(') - 1);
    const auto callee = std::ranges::find(module.functions, name, &ir::Function::name);
    if (callee == module.functions.end()) {
      return absl::NotFoundError(StrCat(call, ": there is no such function, or it needs `export`"));
    }
    const ir::Signature& signature = callee->signature;
    const auto add_ending = [&](absl::string_view kind, absl::string_view word,
                                const Types& types) {
      const std::string shown = ShowAll(module.types, types);
      StrAppend(&text_, "func @", kind, ".", index, "(", List(module.types, types, true), ") {\n",
                Say(StrCat(" ", word)), shown, "return\n}\n");
      std::vector<std::string> names;
      while (names.size() < types.size()) names.push_back(StrCat("%", kind, names.size()));
      std::string params;
      for (size_t at = 0; at < types.size(); ++at) {
        StrAppend(&params, at > 0 ? ", " : "", names[at], ": ", module.types.Describe(types[at]));
      }
      return Substitute("$0($1):\ntail_call @$0.$2($3)\n", kind, params, index,
                        absl::StrJoin(names, ", "));
    };
    const std::string returned =
        add_ending("returned", signature.results.empty() ? "returns" : "", signature.results);
    const std::string raised = add_ending("raised", "raises ", signature.raised);
    StrAppend(&text_, "func @run.", index, "() {\ncall ", call, " to returned catch raised\n",
              returned, raised, "}\n");
    return absl::OkStatus();
  }

  const GoldenFile& file_;
  std::string text_;
  std::set<std::string> printers_;
};

}  // namespace

absl::StatusOr<std::string> WriteProgram(const GoldenFile& file, const ir::Module& module) {
  return Writer(file, LinesWithout("import ", formats::WriteText(module)) +
                          LinesWith("alias ", file.input))
      .Finish(module);
}

absl::StatusOr<std::string> WriteCaller(const GoldenFile& file, const ir::Module& input) {
  std::string declarations =
      StrCat(input.stage >= ir::Stage::kLaidOut ? "stage laid_out\n" : "",
             LinesWith("type ", file.input), LinesWith("alias ", file.input));
  for (const ir::Function& function : input.functions) {
    if (function.linkage != ir::Linkage::kExported) continue;
    StrAppend(&declarations, "import ", Head(input.types, function.name, function.signature, false),
              "\n");
  }
  return Writer(file, declarations).Finish(input);
}

}  // namespace ingot::golden
