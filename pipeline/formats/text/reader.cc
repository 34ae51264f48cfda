// Anything may be used above its definition, so the declarations are walked three times: for their
// names, for their types, and for their bodies and initializers.
#include "pipeline/formats/text/reader.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pipeline/formats/text/scope.h"
#include "pipeline/formats/text/spelling.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats {
namespace {

using ir::Linkage;
using Kind = Token::Kind;
using Part = ir::Place::Kind;

class TextReader {
 public:
  TextReader(absl::string_view file, absl::string_view text, const ReadOptions& options)
      : file_(file),
        text_(text),
        executor_(*options.executor),
        scope_(file, text, options.own_positions) {}

  absl::StatusOr<ir::Module> Run() {
    ParseVersion();
    while (!lexer_.At(Kind::kEnd)) Declare();
    scope_.draft.globals.resize(module_.globals.size());
    scope_.draft.functions.resize(module_.functions.size());
    ParseHeads();
    for (const ir::GlobalId id : module_.globals.ids()) ParseInitializer(id);
    for (const ir::FunctionId id : module_.functions.ids()) {
      if (lexer_.failed() || executor_.Cancelled()) break;
      if (module_.functions[id].linkage == Linkage::kImported) continue;
      lexer_.Restore(functions_[id].rest);
      ParseBody(scope_, id, std::exchange(functions_[id].params, {}));
    }
    Complete(scope_.draft, executor_);
    INGOT_RETURN_IF_ERROR(scope_.draft.error.Result(executor_, [&](const ReadError& error) {
      return scope_.source_map.Locate(error, file_, text_);
    }));
    return std::move(module_);
  }

 private:
  struct Declaration {
    uint32_t offset = 0;
    Lexer::State rest;  // What has not been parsed yet.
    std::vector<NamedParam> params;
  };

  void ParseVersion() {
    lexer_.SkipNewlines();
    if (!lexer_.Accept("ingot")) return;
    const uint32_t start = lexer_.offset();
    const uint32_t version = lexer_.TakeCount();
    if (version == 0) lexer_.Fail(start, "format versions count from 1");
    if (const auto refusal = CheckNotNewer(version)) lexer_.Fail(start, *refusal);
    lexer_.ExpectEndOfLine();
  }

  // The first walk.

  void Declare() {
    const uint32_t start = lexer_.offset();
    const Linkage linkage = lexer_.Accept("export")   ? Linkage::kExported
                            : lexer_.Accept("import") ? Linkage::kImported
                                                      : Linkage::kLocal;
    const auto rest = [&](Part part, uint32_t index) {
      scope_.source_map.NoteDeclaration(part, index, start);
      return Declaration{start, lexer_.state()};
    };
    if (lexer_.Accept("func")) {
      const std::string name = TakeNewSymbol(scope_.functions, scope_.globals);
      scope_.functions[name] = module_.functions.Add({});
      module_.functions.back().name = name;
      module_.functions.back().linkage = linkage;
      functions_.Add(rest(Part::kFunction, functions_.size()));
    } else if (lexer_.Accept("global")) {
      const std::string name = TakeNewSymbol(scope_.functions, scope_.globals);
      scope_.globals[name] = module_.globals.Add({.name = name, .linkage = linkage});
      globals_.Add(rest(Part::kGlobal, globals_.size()));
    } else if (linkage != Linkage::kLocal) {
      lexer_.FailExpecting("'func' or 'global'");
    } else if (lexer_.Accept("foreign")) {
      const std::string name = TakeNewSymbol(scope_.foreigns);
      scope_.foreigns[name] = module_.foreigns.Add({.name = name, .symbol = name});
      foreigns_.Add(rest(Part::kForeign, foreigns_.size()));
    } else if (lexer_.At("type") || lexer_.At("alias")) {
      DeclareType();
    } else if (lexer_.Accept("entry")) {
      if (entry_) lexer_.Fail(start, "the module has an entry already");
      entry_ = rest(Part::kModule, 0);
    } else {
      ParseSetting();
      return lexer_.ExpectEndOfLine();
    }
    SkipDeclaration();
  }

  template <typename... Tables>
  std::string TakeNewSymbol(const Tables&... tables) {
    const uint32_t start = lexer_.offset();
    std::string name = lexer_.TakeName(Kind::kSymbol, "a name that starts with '@'");
    if ((tables.contains(name) || ...)) {
      lexer_.Fail(start, absl::StrCat(WithSigil('@', name), " is defined twice"));
    }
    return name;
  }

  void DeclareType() {
    const bool is_alias = lexer_.At("alias");
    lexer_.Advance();
    const uint32_t start = lexer_.offset();
    if (IsReservedWord(lexer_.token().spelling)) {
      lexer_.Fail(start, "this word is reserved; quote it to use it as a name");
    }
    const std::string name = lexer_.TakeName(Kind::kWord, "the name of a type");
    lexer_.Expect("=");
    const ir::TypeId type = is_alias ? ir::TypeId() : module_.types.Declare(name);
    if (!scope_.types.try_emplace(name, Scope::TypeName{type, lexer_.state()}).second) {
      lexer_.Fail(start, absl::StrCat("the type ", BareName(name), " is defined twice"));
    }
    if (!is_alias) scope_.source_map.NoteDeclaration(Part::kType, type.index, start);
    (is_alias ? aliases_ : types_).push_back(name);
  }

  void ParseSetting() {
    const uint32_t start = lexer_.offset();
    if (lexer_.Accept("dynamic_rounding")) {
      module_.dynamic_rounding = true;
    } else if (lexer_.Accept("reenters_stacks")) {
      module_.reenters_stacks = true;
    } else if (lexer_.Accept("handles_signals")) {
      module_.handles_signals = true;
    } else if (lexer_.Accept("keeps_frames")) {
      module_.keeps_frames = true;
    } else if (lexer_.Accept("sealed")) {
      module_.sealed = true;
    } else if (lexer_.Accept("stage")) {
      const auto stage = ir::FindStage(lexer_.token().spelling);
      if (!stage) return lexer_.FailExpecting("source, first_order, laid_out, checked or rooted");
      module_.stage = *stage;
      lexer_.Advance();
    } else if (lexer_.Accept("source")) {
      const std::string label = lexer_.TakeName(Kind::kWord, "the name of a source function");
      if (!scope_.source_functions.try_emplace(label, module_.source_functions.size()).second) {
        lexer_.Fail(start,
                    absl::StrCat("the source function ", BareName(label), " is defined twice"));
      }
      module_.source_functions.push_back(
          {lexer_.Accept("=") ? lexer_.TakeString() : label, scope_.ParsePosition(start)});
    } else {
      lexer_.FailExpecting("a declaration");
    }
  }

  // Matches the brackets, so that a missing one is not reported as the names that it hides.
  void SkipDeclaration() {
    constexpr absl::string_view kOpening = "([{", kClosing = ")]}";
    std::vector<Token> open;
    for (; !lexer_.At(Kind::kEnd); lexer_.Advance()) {
      if (open.empty() && lexer_.At(Kind::kNewline)) break;
      if (!lexer_.At(Kind::kPunctuation)) continue;
      const char mark = lexer_.token().spelling[0];
      if (absl::StrContains(kOpening, mark)) open.push_back(lexer_.token());
      if (open.size() > kMaxNesting) {
        lexer_.Fail(lexer_.offset(),
                    absl::StrCat("brackets nest more than ", kMaxNesting, " deep"));
      }
      if (!absl::StrContains(kClosing, mark)) continue;
      if (open.empty() || (mark != '}' && open.back().spelling == "{")) {
        lexer_.Fail(lexer_.offset(),
                    absl::StrCat("this bracket closes nothing; expected a '",
                                 kOpening.substr(kClosing.find(mark), 1), "' before it"));
      } else if (open.back().spelling[0] == kOpening[kClosing.find(mark)]) {
        open.pop_back();
      } else {
        break;
      }
    }
    if (!open.empty()) {
      const absl::string_view closing = kClosing.substr(kOpening.find(open.back().spelling), 1);
      lexer_.Fail(open.back().offset, absl::StrCat("this bracket is never closed; expected a '",
                                                   closing, "' after it"));
    }
    lexer_.SkipNewlines();
  }

  // The second walk.

  void ParseHeads() {
    if (lexer_.failed()) return;
    // Aliases first and in order, so that a long chain of them does not nest.
    for (const std::string& name : aliases_) scope_.Expand(scope_.types.at(name), 0);
    for (const std::string& name : types_) {
      lexer_.Restore(scope_.types.at(name).definition);
      module_.types.Define(scope_.types.at(name).type, scope_.ParseDefinition());
      lexer_.ExpectEndOfLine();
    }
    for (const ir::ForeignId id : module_.foreigns.ids()) ParseForeign(id);
    for (const ir::GlobalId id : module_.globals.ids()) {
      lexer_.Restore(globals_[id].rest);
      lexer_.Expect(":");
      module_.globals[id].type = scope_.ParseType();
      globals_[id].rest = lexer_.state();
    }
    for (const ir::FunctionId id : module_.functions.ids()) ParseFunctionHead(id);
    if (!entry_) return;
    lexer_.Restore(entry_->rest);
    module_.entry = scope_.ParseFunction();
    lexer_.ExpectEndOfLine();
  }

  ir::Foreign::Param ParseForeignParam() {
    ir::Foreign::Param param;
    param.is_signed = lexer_.Accept("signed");
    param.by_value = lexer_.Accept("by_value");
    param.type = scope_.ParseType();
    return param;
  }

  void ParseForeign(ir::ForeignId id) {
    ir::Foreign& foreign = module_.foreigns[id];
    lexer_.Restore(foreigns_[id].rest);
    if (lexer_.Accept("(")) {
      scope_.ParseList(")", [&] {
        if (!foreign.fixed_params && lexer_.Accept("...")) {
          foreign.fixed_params = foreign.params.size();
        } else {
          foreign.params.push_back(ParseForeignParam());
        }
      });
    }
    if (lexer_.Accept("->")) foreign.result = ParseForeignParam();
    while (true) {
      if (lexer_.Accept("symbol")) {
        foreign.symbol = lexer_.TakeName(Kind::kWord, "a C symbol");
      } else if (lexer_.Accept("pure")) {
        foreign.kind = ir::Foreign::Kind::kPure;
      } else if (lexer_.Accept("weak")) {
        foreign.is_weak = true;
      } else if (lexer_.Accept("collects")) {
        foreign.kind = ir::Foreign::Kind::kCollects;
      } else {
        return lexer_.ExpectEndOfLine();
      }
    }
  }

  void ParseFunctionHead(ir::FunctionId id) {
    ir::Function& function = module_.functions[id];
    Declaration& declaration = functions_[id];
    const bool is_imported = function.linkage == Linkage::kImported;
    lexer_.Restore(declaration.rest);
    lexer_.Expect("(");
    scope_.ParseList(")", [&] {
      if (!is_imported || lexer_.At(Kind::kVariable)) {
        const uint32_t start = lexer_.offset();
        declaration.params.push_back(
            {lexer_.TakeName(Kind::kVariable, "a parameter, such as `%x: i64`"), start});
        lexer_.Expect(":");
      }
      function.signature.params.push_back(scope_.ParseType());
    });
    scope_.ParseOutcomes(function.signature);
    while (lexer_.At("c_name") || lexer_.At("stub") || lexer_.At("runs")) {
      if (lexer_.Accept("runs")) function.runs = lexer_.TakeCount();
      if (lexer_.Accept("stub")) function.is_stub = true;
      if (lexer_.Accept("c_name")) function.c_name = lexer_.TakeName(Kind::kWord, "a C symbol");
    }
    function.position = scope_.ParsePosition(declaration.offset);
    if (is_imported) lexer_.ExpectEndOfLine();
    declaration.rest = lexer_.state();
  }

  // The third walk.

  void ParseInitializer(ir::GlobalId id) {
    using enum ir::Global::Kind;
    ir::Global& global = module_.globals[id];
    GlobalDraft& draft = scope_.draft.globals[id];
    const auto parse_operand = [&] { draft.operands.push_back(scope_.ParseLiteral()); };
    lexer_.Restore(globals_[id].rest);
    if (global.linkage == Linkage::kImported) return lexer_.ExpectEndOfLine();
    lexer_.Expect("=");
    if (lexer_.At(Kind::kString)) {
      global.kind = kBytes;
      global.bytes = lexer_.TakeString();
    } else if (scope_.AtLiteral()) {
      do {
        parse_operand();
      } while (module_.stage >= ir::Stage::kLaidOut && lexer_.Accept(","));
    } else if (const auto kind = FindInitializerKeyword(lexer_.token().spelling);
               kind && lexer_.At(Kind::kWord)) {
      global.kind = *kind;
      lexer_.Advance();
    } else {
      lexer_.FailExpecting("a constant, a global, new, seq.of, bogus, any.from, code or closure");
    }
    if (lexer_.Accept("[")) {
      draft.variant = scope_.ParseSelector();
      lexer_.Expect("]");
    }
    if (global.NamesFunction()) {
      global.function = scope_.ParseFunction();
      if (lexer_.Accept("(")) scope_.ParseList(")", parse_operand);
    } else if (global.kind != kBytes && global.kind != kValue && scope_.AtLiteral()) {
      do {
        parse_operand();
      } while (lexer_.Accept(","));
    }
    if (lexer_.Accept("element_fields")) global.element_fields = lexer_.TakeCount();
    global.is_mutable = lexer_.Accept("mutable");
    lexer_.ExpectEndOfLine();
  }

  const absl::string_view file_;
  const absl::string_view text_;
  Executor& executor_;
  Scope scope_;
  Lexer& lexer_ = scope_.lexer;
  ir::Module& module_ = scope_.draft.module;
  std::vector<std::string> aliases_, types_;  // In the order of the text.
  ir::IdVector<ir::ForeignId, Declaration> foreigns_;
  ir::IdVector<ir::GlobalId, Declaration> globals_;
  ir::IdVector<ir::FunctionId, Declaration> functions_;
  std::optional<Declaration> entry_;
};

}  // namespace

absl::StatusOr<ir::Module> ReadText(absl::string_view file, absl::string_view text,
                                    const ReadOptions& options) {
  return TextReader(file, WithoutByteOrderMark(text), options).Run();
}

}  // namespace ingot::formats
