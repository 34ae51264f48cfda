#include "pipeline/formats/text/scope.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "pipeline/formats/formats.h"
#include "pipeline/support/nearest_name.h"

namespace ingot::formats {

using ir::TypeId;
using ir::TypeKind;
using Kind = Token::Kind;

Scope::Scope(absl::string_view file, absl::string_view text, bool own_positions)
    : lexer(text, draft.error), file_(file) {
  if (!own_positions) return;
  line_starts_.push_back(0);
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (text[offset] == '\n') line_starts_.push_back(offset + 1);
  }
}

void Scope::ParseList(absl::string_view close, absl::FunctionRef<void()> item) {
  lexer.SkipNewlines();
  while (!lexer.failed() && !lexer.Accept(close)) {
    item();
    const bool is_separated = lexer.Accept(",") || lexer.At(Kind::kNewline);
    if (!is_separated && !lexer.At(close))
      lexer.FailExpecting(absl::StrCat("',' or '", close, "'"));
    lexer.SkipNewlines();
  }
}

TypeId Scope::ParseType() {
  if (++nesting_ > kMaxNesting) {
    lexer.Fail(lexer.offset(), absl::StrCat("types nest more than ", kMaxNesting, " deep"));
  }
  const TypeId type = ParseTypeWithin();
  --nesting_;
  return type;
}

TypeId Scope::ParseTypeWithin() {
  const uint32_t start = lexer.offset();
  const auto primitive = FindPrimitive(lexer.token().spelling);
  if (primitive && !(primitive == ir::kV128 && types.contains(kVectorWord))) {
    lexer.Advance();
    return *primitive;
  }
  if (AtStructure()) {
    const ir::Type type = ParseStructure();
    if (type.kind == TypeKind::kSum || type.kind == TypeKind::kCaptures) {
      lexer.Fail(start, absl::StrCat("this type needs a name: write `type Name = ",
                                     TypeKeyword(type.kind), " ...`"));
    }
    if (lexer.failed()) return ir::kI64;
    const TypeId id = draft.module.types.Intern(type);
    source_map.NoteDeclaration(SourceMap::Kind::kType, id.index, start);
    return id;
  }
  const std::string name = lexer.TakeName(Kind::kWord, "a type");
  const auto found = types.find(name);
  if (found == types.end()) {
    NearestName search(name);
    for (const auto& [known, unused] : types) search.Consider(known);
    for (const absl::string_view known : ir::kPrimitiveNames) search.Consider(known);
    for (auto kind = static_cast<uint8_t>(TypeKind::kRecord);
         kind <= static_cast<uint8_t>(TypeKind::kStack); ++kind) {
      search.Consider(TypeKeyword(static_cast<TypeKind>(kind)));
    }
    lexer.Fail(start, absl::StrCat("unknown type ", BareName(name),
                                   "; expected one such as i64 or record(...), or a declared name",
                                   search.Hint()));
  }
  return lexer.failed() ? ir::kI64 : Expand(found->second, start);
}

TypeId Scope::Expand(TypeName& name, uint32_t offset) {
  if (name.type.valid()) return name.type;
  if (name.is_expanding) {
    lexer.Fail(offset, "this alias contains itself; only a `type` can be recursive");
    return ir::kI64;
  }
  name.is_expanding = true;
  const Lexer::State use = lexer.state();
  lexer.Restore(name.definition);
  name.type = ParseType();
  lexer.ExpectEndOfLine();
  lexer.Restore(use);
  return name.type;
}

ir::Type Scope::ParseDefinition() {
  if (!AtStructure()) {
    lexer.FailExpecting("a type with parts (`alias` gives any type another name)");
    return {};
  }
  ir::Type type = ParseStructure();
  if (lexer.Accept("extends")) type.parent = ParseType();
  return type;
}

ir::Type Scope::ParseStructure() {
  ir::Type type;
  if (lexer.Accept("tagged")) type.tag = lexer.TakeCount();
  const auto kind = FindTypeKeyword(lexer.token().spelling);
  if (!kind) {
    lexer.FailExpecting("record, seq or closure");
    return type;
  }
  type.kind = *kind;
  lexer.Advance();
  if (type.kind == TypeKind::kSum) {
    lexer.Expect("{");
    ParseList("}", [&] {
      ir::Variant& variant = type.variants.emplace_back();
      variant.name = lexer.TakeName(Kind::kWord, "the name of a variant");
      if (lexer.At("(")) variant.fields = ParseFields();
      if (lexer.Accept("=")) variant.number = lexer.TakeCount();
    });
  } else if (type.HasSignature()) {
    lexer.Expect("(");
    ParseList(")", [&] { type.signature.params.push_back(ParseType()); });
    ParseOutcomes(type.signature);
  } else if (type.kind != TypeKind::kStack) {
    type.fields = ParseFields();
  }
  return type;
}

std::vector<ir::Field> Scope::ParseFields() {
  std::vector<ir::Field> fields;
  lexer.Expect("(");
  ParseList(")", [&] {
    const bool is_mutable = lexer.Accept("mut");
    fields.push_back({ParseType(), is_mutable});
  });
  return fields;
}

std::vector<TypeId> Scope::ParseTypeOrList() {
  if (!lexer.Accept("(")) return {ParseType()};
  std::vector<TypeId> list;
  ParseList(")", [&] { list.push_back(ParseType()); });
  return list;
}

void Scope::ParseOutcomes(ir::Signature& signature) {
  if (lexer.Accept("->")) {
    signature.returns = !lexer.Accept("never");
    if (signature.returns) signature.results = ParseTypeOrList();
  }
  signature.raises = lexer.Accept("raises");
  if (signature.raises) signature.raised = ParseTypeOrList();
}

template <typename Id>
Id Scope::ParseReference(const absl::flat_hash_map<std::string, Id>& table,
                         absl::string_view what) {
  const uint32_t start = lexer.offset();
  const std::string name = lexer.TakeName(Kind::kSymbol, "a name that starts with '@'");
  if (const auto found = table.find(name); found != table.end()) return found->second;
  const absl::string_view hint = functions.contains(name)  ? "; it is a function"
                                 : globals.contains(name)  ? "; it is a global"
                                 : foreigns.contains(name) ? "; it is a foreign, for `ccall`"
                                                           : "";
  NearestName search(name);
  for (const auto& [known, unused] : table) search.Consider(known);
  lexer.Fail(start, absl::StrCat("no ", what, " is named ", WithSigil('@', name),
                                 hint.empty() ? search.Hint("@") : hint));
  return {};
}

ir::FunctionId Scope::ParseFunction() { return ParseReference(functions, "function"); }

ir::ForeignId Scope::ParseForeign() { return ParseReference(foreigns, "foreign"); }

uint32_t Scope::ParseSourceFunction() {
  const uint32_t start = lexer.offset();
  const std::string name = lexer.TakeName(Kind::kWord, "a source function");
  const auto found = source_functions.find(name);
  if (found != source_functions.end()) return found->second;
  lexer.Fail(start, absl::StrCat("unknown source function; declare it with `source ",
                                 BareName(name), "`"));
  return 0;
}

bool Scope::AtLiteral() const {
  return lexer.At(Kind::kSymbol) || lexer.At(Kind::kString) || lexer.AtConstant() ||
         FindPrimitive(lexer.token().spelling);
}

Literal Scope::ParseLiteral() {
  Literal literal{.offset = lexer.offset()};
  if (!AtLiteral()) {
    lexer.FailExpecting("an operand");
  } else if (lexer.At(Kind::kSymbol)) {
    literal.kind = Literal::Kind::kGlobal;
    literal.bits = ParseReference(globals, "global").index;
  } else if (lexer.At(Kind::kString)) {
    literal.kind = Literal::Kind::kString;
    literal.text = lexer.TakeString();
  } else {
    const auto type = FindPrimitive(lexer.token().spelling);
    if (type) lexer.Advance();
    literal = lexer.TakeConstant();
    literal.type = type.value_or(TypeId());
  }
  return literal;
}

Literal Scope::ParseSelector() {
  if (lexer.At(Kind::kNumber) || lexer.At("true") || lexer.At("false")) return lexer.TakeConstant();
  return {.kind = Literal::Kind::kName,
          .offset = lexer.offset(),
          .text = lexer.TakeName(Kind::kWord, "a variant or an integer")};
}

uint32_t Scope::FileIndex(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file, files_.size());
  if (is_new) draft.module.source_files.push_back(file);
  return entry->second;
}

ir::Position Scope::ParsePosition(uint32_t start) {
  ir::Position position;
  if (lexer.Accept("at")) {
    position.file = FileIndex(lexer.TakeString());
    lexer.Expect(":");
    if (lexer.At("0")) lexer.Fail(lexer.offset(), "lines count from 1");
    position.line = lexer.TakeCount();
    if (lexer.Accept(":")) position.column = lexer.TakeCount();
  } else if (!line_starts_.empty()) {
    position.file = FileIndex(file_);
    position.line = std::ranges::upper_bound(line_starts_, start) - line_starts_.begin();
    position.column = start - line_starts_[position.line - 1] + 1;
  }
  return position;
}

}  // namespace ingot::formats
