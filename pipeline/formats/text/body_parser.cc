// Parses the blocks and instructions of one function.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "pipeline/formats/text/scope.h"
#include "pipeline/formats/text/spelling.h"
#include "pipeline/support/check.h"
#include "pipeline/support/nearest_name.h"

namespace ingot::formats {
namespace {

using ir::BlockId;
using ir::Immediate;
using ir::Op;
using ir::ValueId;
using Kind = Token::Kind;

// One kind of name of a function. A name gets its number when it is first seen, used or defined.
class Names {
 public:
  Names(Lexer& lexer, Kind kind, absl::string_view what)
      : lexer_(lexer), kind_(kind), what_(what) {}

  uint32_t Use() {
    const uint32_t offset = lexer_.offset();
    return Number(lexer_.TakeName(kind_, absl::StrCat("a ", what_)), offset);
  }
  uint32_t Define() {
    const uint32_t offset = lexer_.offset();
    return Define(lexer_.TakeName(kind_, absl::StrCat("a ", what_)), offset);
  }
  uint32_t Define(const std::string& name, uint32_t offset) {
    const uint32_t number = Number(name, offset);
    if (std::exchange(entries_[number].is_defined, true)) Fail(offset, number, "is defined twice");
    return number;
  }
  uint32_t DefineUnnamed() {
    entries_.push_back({.is_defined = true});
    return entries_.size() - 1;
  }
  void CheckAllDefined() {
    for (uint32_t number = 0; number < entries_.size(); ++number) {
      if (entries_[number].is_defined) continue;
      NearestName search(name(number));
      for (const Entry& entry : entries_) {
        if (entry.is_defined && !entry.name.empty()) search.Consider(entry.name);
      }
      const char* const sigil = kind_ == Kind::kWord ? "" : kind_ == Kind::kLocal ? "$" : "%";
      return Fail(entries_[number].first_seen, number,
                  absl::StrCat("is not defined; expected a ", what_, " of this function",
                               search.Hint(sigil)));
    }
  }
  const std::string& name(uint32_t number) const { return entries_[number].name; }
  size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    std::string name;
    uint32_t first_seen = 0;
    bool is_defined = false;
  };

  uint32_t Number(const std::string& name, uint32_t offset) {
    const auto [entry, is_new] = numbers_.try_emplace(name, entries_.size());
    if (is_new) entries_.push_back({name, offset});
    return entry->second;
  }
  void Fail(uint32_t offset, uint32_t number, absl::string_view problem) {
    const std::string spelling = kind_ == Kind::kWord
                                     ? BareName(name(number))
                                     : WithSigil(kind_ == Kind::kLocal ? '$' : '%', name(number));
    lexer_.Fail(offset, absl::StrCat("the ", what_, " ", spelling, " ", problem));
  }

  Lexer& lexer_;
  const Kind kind_;
  const absl::string_view what_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  std::vector<Entry> entries_;
};

class BodyParser {
 public:
  BodyParser(Scope& scope, ir::FunctionId id)
      : scope_(scope),
        id_(id),
        lexer_(scope.lexer),
        function_(scope.draft.module.functions[id]),
        draft_(scope.draft.functions[id]) {}

  void Run(const std::vector<NamedParam>& params) {
    ir::ValueList values;
    for (const NamedParam& param : params) {
      values.push_back(Variable(variables_.Define(param.name, param.offset)));
      function_.values[values.back()].type = function_.signature.params[values.size() - 1];
    }
    StartBlock(labels_.DefineUnnamed(), std::move(values), lexer_.offset());
    lexer_.Expect("{");
    lexer_.SkipNewlines();
    while (!lexer_.At("}") && !lexer_.At(Kind::kEnd)) {
      ParseLine();
      if (!lexer_.At("}")) lexer_.ExpectEndOfLine();
    }
    CheckTerminated();
    lexer_.Expect("}");
    lexer_.ExpectEndOfLine();
    variables_.CheckAllDefined();
    labels_.CheckAllDefined();
    locals_.CheckAllDefined();
    if (!lexer_.failed()) Renumber();
  }

 private:
  // Blocks and locals are numbered in the order of their definitions, not of their first uses.
  void Renumber() {
    for (ir::Block& block : function_.blocks) {
      for (ir::Edge& edge : block.terminator.edges) edge.target = block_of_[edge.target.index];
      for (ir::Instruction& instruction : block.instructions) {
        if (instruction.Names(Immediate::kLocal))
          instruction.set_local(local_of_[instruction.local()]);
      }
    }
  }

  ValueId Variable(uint32_t number) {
    if (number == function_.values.size()) {
      function_.NewVariable({});
      function_.value_names.Add(variables_.name(number));
    }
    return ValueId(number);
  }

  ValueId ParseDefinition() {
    const ValueId variable = Variable(variables_.Define());
    if (lexer_.Accept(":")) function_.values[variable].type = scope_.ParseType();
    return variable;
  }

  void StartBlock(uint32_t label, ir::ValueList params, uint32_t offset) {
    block_of_.resize(labels_.size());
    block_of_[label] =
        function_.blocks.Add({.name = labels_.name(label), .params = std::move(params)});
    NoteOffset(offset);
    is_open_ = true;
    may_be_empty_ = false;
  }

  void NoteOffset(uint32_t offset) {
    const BlockId last(function_.blocks.size() - 1);
    scope_.source_map.NoteCode(scope_.draft.module, id_, last, offset);
  }

  void CheckTerminated() {
    if (is_open_ && !may_be_empty_)
      lexer_.Fail(lexer_.offset(),
                  "the block above has no terminator; expected one such as jump or return");
  }

  void ParseLine() {
    const uint32_t start = lexer_.offset();
    if (lexer_.AtName() && (lexer_.Following() == ':' || lexer_.Following() == '(')) {
      CheckTerminated();
      const uint32_t label = labels_.Define();
      ir::ValueList params;
      if (lexer_.Accept("(")) scope_.ParseList(")", [&] { params.push_back(ParseDefinition()); });
      lexer_.Expect(":");
      StartBlock(label, std::move(params), start);
      if (!lexer_.At(Kind::kNewline)) ParseInstruction();
    } else if (lexer_.Accept("local")) {
      const uint32_t local = locals_.Define();
      lexer_.Expect(":");
      local_of_.resize(locals_.size());
      local_of_[local] = function_.locals.size();
      function_.locals.push_back(scope_.ParseType());
    } else {
      ParseInstruction();
    }
  }

  void ParseInstruction() {
    const uint32_t start = lexer_.offset();
    if (!is_open_)
      return lexer_.Fail(start, "a label must follow a terminator; expected NAME: or '}'");
    NoteOffset(start);
    may_be_empty_ = false;
    ir::ValueList results;
    if (lexer_.At(Kind::kVariable)) {
      do {
        results.push_back(ParseDefinition());
      } while (lexer_.Accept(","));
      lexer_.Expect("=");
    }
    if (!lexer_.At(Kind::kWord)) return lexer_.FailExpecting("an operation");
    const bool is_if = lexer_.At("if");
    const auto op = is_if ? Op::kSwitch : ir::FindOp(lexer_.token().spelling);
    if (!op) {
      const absl::string_view word = lexer_.token().spelling.substr(0, 40);
      NearestName search(word);
      for (const ir::OpInfo& known : ir::AllOps()) search.Consider(known.name);
      for (const char* keyword : {"if", "local"}) search.Consider(keyword);
      return lexer_.Fail(lexer_.offset(),
                         absl::StrCat("unknown operation ", word,
                                      "; expected one such as add, call or return", search.Hint()));
    }
    lexer_.Advance();
    ir::Terminator parsed;
    parsed.op = *op;
    ParseImmediates(parsed);
    ParseOperands(parsed);
    if (ir::IsTerminator(*op)) return ParseTerminator(parsed, is_if, std::move(results), start);
    if (results.size() > 1) lexer_.Fail(start, "only a call gives several results");
    if (!results.empty()) parsed.result = results[0];
    parsed.position = scope_.ParsePosition(start);
    ir::Instruction& instruction = parsed;
    function_.blocks.back().instructions.push_back(std::move(instruction));
  }

  void ParseImmediates(ir::Instruction& instruction) {
    const auto& kinds = ir::InfoOf(instruction.op).immediates;
    const bool has_field = std::ranges::count(kinds, Immediate::kField) > 0;
    const bool has_brackets = lexer_.Accept("[");
    bool has_more = has_brackets;
    for (size_t slot = 0; slot < kinds.size(); ++slot) {
      uint32_t& value = instruction.immediates[slot];
      const Immediate kind = kinds[slot];
      if (kind == Immediate::kNone || IsCallee(kind)) continue;
      // In `get[1]` the number is the field.
      const bool is_skipped = kind == Immediate::kVariant && has_field &&
                              lexer_.At(Kind::kNumber) && lexer_.Following() != ',';
      if (has_more && !is_skipped) {
        value = ParseImmediate(kind);
        has_more = lexer_.Accept(",");
      } else if (kind == Immediate::kVariant) {
        value = draft_.Add({});
      } else if (kind == Immediate::kLocal) {
        lexer_.FailExpecting("a local in brackets");
      } else if (kind == Immediate::kSourceFunction) {
        lexer_.FailExpecting("a source function in brackets");
      }
    }
    if (has_brackets) lexer_.Expect("]");
    if (instruction.Names(Immediate::kFunction)) instruction.set_function(scope_.ParseFunction());
    if (instruction.Names(Immediate::kForeign)) instruction.set_foreign(scope_.ParseForeign());
  }

  uint32_t ParseImmediate(Immediate kind) {
    switch (kind) {
      case Immediate::kVariant:
        return draft_.Add(scope_.ParseSelector());
      case Immediate::kType:
        return scope_.ParseType().index;
      case Immediate::kLocal:
        return locals_.Use();
      case Immediate::kSourceFunction:
        return scope_.ParseSourceFunction();
      case Immediate::kField:
      case Immediate::kNumber:
        return lexer_.TakeCount();
      case Immediate::kNone:
      case Immediate::kFunction:
      case Immediate::kForeign:
        INGOT_UNREACHABLE("this kind of immediate is never in brackets");
    }
  }

  ValueId ParseOperand() {
    return lexer_.At(Kind::kVariable) ? Variable(variables_.Use())
                                      : draft_.Operand(scope_.ParseLiteral());
  }

  void ParseArguments(ir::ValueList& args) {
    if (lexer_.Accept("(")) scope_.ParseList(")", [&] { args.push_back(ParseOperand()); });
  }

  void ParseOperands(ir::Instruction& instruction) {
    if (instruction.Names(Immediate::kFunction) || instruction.Names(Immediate::kForeign)) {
      ParseArguments(instruction.args);
    } else if (ir::IsCall(instruction.op)) {
      instruction.args.push_back(ParseOperand());
      ParseArguments(instruction.args);
    } else if (instruction.op == Op::kSwitch) {
      instruction.args.push_back(ParseOperand());
    } else if (instruction.op != Op::kJump && (lexer_.At(Kind::kVariable) || scope_.AtLiteral())) {
      do {
        instruction.args.push_back(ParseOperand());
      } while (lexer_.Accept(","));
    }
  }

  ir::Edge ParseEdge() {
    ir::Edge edge{BlockId(labels_.Use())};
    ParseArguments(edge.args);
    if (lexer_.Accept("weight")) edge.weight = lexer_.TakeCount();
    return edge;
  }

  void ParseCases(ir::Terminator& terminator) {
    lexer_.Expect("{");
    scope_.ParseList("}", [&] {
      if (terminator.has_default()) lexer_.Fail(lexer_.offset(), "the default comes last");
      if (!lexer_.Accept("default")) terminator.cases.push_back(draft_.Add(scope_.ParseSelector()));
      lexer_.Expect(":");
      terminator.edges.push_back(ParseEdge());
    });
  }

  void ParseTerminator(ir::Terminator& terminator, bool is_if, ir::ValueList results,
                       uint32_t start) {
    const Op op = terminator.op;
    std::optional<uint32_t> next;
    if (is_if) {
      terminator.cases.push_back(
          draft_.Add({.kind = Literal::Kind::kBool, .bits = 1, .offset = start}));
      lexer_.Expect("then");
      terminator.edges.push_back(ParseEdge());
      lexer_.Expect("else");
      terminator.edges.push_back(ParseEdge());
    } else if (op == Op::kSwitch) {
      ParseCases(terminator);
    } else if (op == Op::kJump) {
      terminator.edges.push_back(ParseEdge());
    } else if (GoesOn(op)) {
      if (!lexer_.Accept("to")) next = labels_.DefineUnnamed();
      terminator.edges.push_back(next ? ir::Edge{BlockId(*next)} : ParseEdge());
      if (!ir::IsCall(op)) lexer_.Expect("else");
      if (!ir::IsCall(op) || lexer_.Accept("catch")) terminator.edges.push_back(ParseEdge());
    }
    terminator.position = scope_.ParsePosition(start);
    if (!next && !results.empty()) lexer_.Fail(start, "this terminator has no result of its own");
    const bool never_returns =
        op == Op::kCall && !lexer_.failed() &&
        !scope_.draft.module.functions[terminator.function()].signature.returns;
    function_.blocks.back().terminator = std::move(terminator);
    is_open_ = false;
    if (!next) return;
    if (results.empty()) draft_.ignoring_blocks.emplace_back(function_.blocks.size());
    StartBlock(*next, std::move(results), start);
    may_be_empty_ = never_returns;
  }

  Scope& scope_;
  const ir::FunctionId id_;
  Lexer& lexer_;
  ir::Function& function_;
  FunctionDraft& draft_;
  Names variables_{lexer_, Kind::kVariable, "variable"};
  Names labels_{lexer_, Kind::kWord, "label"};
  Names locals_{lexer_, Kind::kLocal, "local"};
  std::vector<BlockId> block_of_;
  std::vector<uint32_t> local_of_;
  bool is_open_ = false;       // The last block has no terminator yet.
  bool may_be_empty_ = false;  // It follows a call that never returns.
};

}  // namespace

void ParseBody(Scope& scope, ir::FunctionId function, const std::vector<NamedParam>& params) {
  BodyParser(scope, function).Run(params);
}

}  // namespace ingot::formats
