#include "pipeline/formats/text/lexer.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "pipeline/formats/text/spelling.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats {
namespace {

using Kind = Token::Kind;

bool IsOneOf(char byte, absl::string_view bytes) { return absl::StrContains(bytes, byte); }

// CRLF is then two line ends, which is harmless: empty lines mean nothing.
bool EndsLine(char byte) { return byte == '\n' || byte == '\r'; }

template <typename Integer>
std::errc ParseWhole(absl::string_view digits, int base, Integer& value) {
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return end == digits.end() ? error : std::errc::invalid_argument;
}

}  // namespace

size_t Lexer::SkipBlanks(size_t offset) const {
  while (Byte(offset) == ' ' || Byte(offset) == '\t') ++offset;
  if (Byte(offset) != '/' || Byte(offset + 1) != '/') return offset;
  return std::min(text_.find_first_of("\r\n", offset), text_.size());
}

size_t Lexer::EndOfName(size_t offset) const {
  while (IsNameByte(Byte(offset))) ++offset;
  return offset;
}

size_t Lexer::EndOfNumber(size_t offset) const {
  const size_t end = EndOfName(offset + 1);
  const bool has_exponent = IsOneOf(Byte(end - 1), "eEpP") && IsOneOf(Byte(end), "+-");
  return has_exponent ? EndOfName(end + 1) : end;
}

size_t Lexer::EndOfString(size_t offset) {
  for (size_t end = offset + 1; end < text_.size() && !EndsLine(text_[end]); ++end) {
    if (text_[end] == '"') return end + 1;
    if (text_[end] == '\\' && !EndsLine(Byte(end + 1))) ++end;
  }
  Fail(offset, "this string does not end on its line");
  return offset;
}

void Lexer::Advance() {
  if (failed()) return;
  const bool line_goes_on = state_.open_brackets > 0 || At(",");
  size_t start = SkipBlanks(state_.next);
  while (line_goes_on && EndsLine(Byte(start))) start = SkipBlanks(start + 1);
  const char first = Byte(start);
  Kind kind = Kind::kPunctuation;
  size_t end = start + 1;
  if (start == text_.size()) {
    kind = Kind::kEnd;
    end = start;
  } else if (absl::ascii_isalpha(first) || first == '_') {
    kind = Kind::kWord;
    end = EndOfName(start);
  } else if (first == '%' || first == '@' || first == '$') {
    kind = first == '%' ? Kind::kVariable : first == '@' ? Kind::kSymbol : Kind::kLocal;
    end = Byte(end) == '"' ? EndOfString(end) : EndOfName(end);
    if (end == start + 1) Fail(start, "a name must follow this sign");
  } else if (EndsLine(first)) {
    kind = Kind::kNewline;
  } else if (first == '-' && Byte(end) == '>') {
    ++end;
  } else if (absl::ascii_isdigit(first) || first == '-') {
    kind = Kind::kNumber;
    end = EndOfNumber(start);
  } else if (first == '"') {
    kind = Kind::kString;
    end = EndOfString(start);
  } else if (first == '(' || first == '[') {
    ++state_.open_brackets;
  } else if (first == ')' || first == ']') {
    if (state_.open_brackets > 0) --state_.open_brackets;
  } else if (text_.substr(start, 3) == "...") {
    end = start + 3;
  } else if (!IsOneOf(first, "{},:=")) {
    const size_t length = std::max<size_t>(CharacterLength(text_.substr(start)), 1);
    Fail(start, absl::StrCat("unexpected character ", Quoted(text_.substr(start, length))));
  }
  if (failed()) return;
  // The end of a line lies before its comment.
  const size_t offset = kind == Kind::kNewline || kind == Kind::kEnd ? state_.next : start;
  state_.token = {kind, static_cast<uint32_t>(offset), text_.substr(start, end - start)};
  state_.next = end;
}

bool Lexer::Accept(absl::string_view spelling) {
  if (!At(spelling)) return false;
  Advance();
  return true;
}

void Lexer::Expect(absl::string_view spelling) {
  if (!Accept(spelling)) FailExpecting(absl::StrCat("'", spelling, "'"));
}

void Lexer::ExpectEndOfLine() {
  if (!At(Kind::kNewline) && !At(Kind::kEnd)) FailExpecting("the end of the line");
  SkipNewlines();
}

std::string Lexer::Unescape(absl::string_view quoted) {
  std::string bytes;
  for (size_t index = 1; index + 1 < quoted.size(); ++index) {
    if (quoted[index] != '\\') {
      bytes += quoted[index];
      continue;
    }
    const size_t special = absl::string_view("ntr\\\"").find(quoted[++index]);
    uint8_t byte = 0;
    if (special != absl::string_view::npos) {
      bytes += "\n\t\r\\\""[special];
    } else if (quoted[index] == 'x' &&
               ParseWhole(quoted.substr(index + 1, 2), 16, byte) == std::errc()) {
      bytes += static_cast<char>(byte);
      index += 2;
    } else {
      Fail(quoted.data() - text_.data() + index - 1,
           R"(unknown escape; strings know \n, \t, \r, \\, \" and \xHH)");
      break;
    }
  }
  return bytes;
}

std::string Lexer::TakeName(Kind kind, absl::string_view what) {
  if (kind == Kind::kWord ? !AtName() : !At(kind)) {
    FailExpecting(what);
    return "";
  }
  const absl::string_view spelling = token().spelling.substr(kind == Kind::kWord ? 0 : 1);
  std::string name = spelling[0] == '"' ? Unescape(spelling) : std::string(spelling);
  if (name.empty() || !IsUtf8(name)) Fail(offset(), "a name is UTF-8, and is not empty");
  Advance();
  return name;
}

std::string Lexer::TakeString() {
  if (!At(Kind::kString)) FailExpecting("a string");
  std::string bytes = Unescape(token().spelling);
  Advance();
  return bytes;
}

uint32_t Lexer::TakeCount() {
  absl::string_view digits = token().spelling;
  const int base = absl::ConsumePrefix(&digits, "0x") ? 16 : 10;
  uint32_t count = 0;
  if (!At(Kind::kNumber) || ParseWhole(digits, base, count) != std::errc()) {
    FailExpecting("a number from 0 to 4294967295");
  }
  Advance();
  return count;
}

Literal Lexer::TakeConstant() {
  Literal literal{.offset = offset()};
  if (!AtConstant()) {
    FailExpecting("a constant");
    return literal;
  }
  if (At("true") || At("false")) {
    literal.kind = Literal::Kind::kBool;
    literal.bits = At("true");
    Advance();
    return literal;
  }
  if (At("nan") && Following() == '(') {
    Advance();
    Expect("(");
    absl::string_view digits = token().spelling;
    if (!absl::ConsumePrefix(&digits, "0x") ||
        ParseWhole(digits, 16, literal.bits) != std::errc()) {
      FailExpecting("the bits of a NaN, in hexadecimal");
    }
    Advance();
    Expect(")");
    literal.kind = Literal::Kind::kNan;
    return literal;
  }
  const absl::string_view spelling = token().spelling;
  absl::string_view digits = spelling;
  literal.negative = absl::ConsumePrefix(&digits, "-");
  const int base = absl::ConsumePrefix(&digits, "0x") ? 16 : 10;
  const std::errc error = ParseWhole(digits, base, literal.bits);
  if (error == std::errc::result_out_of_range) {
    Fail(offset(), "this integer has more than 64 bits");
  } else if (error != std::errc()) {
    double real = 0;
    if (!absl::SimpleAtod(spelling, &real) || !absl::SimpleAtof(spelling, &literal.single)) {
      Fail(offset(), "this is not a number; expected one such as 12, 0xff or 1.5e3");
    } else if (std::isinf(real) && digits != "inf") {
      Fail(offset(), "this number is too large for an f64");
    }
    literal.kind = Literal::Kind::kReal;
    literal.bits = std::bit_cast<uint64_t>(real);
  }
  Advance();
  return literal;
}

void Lexer::Fail(uint32_t offset, std::string message) {
  error_.Report(offset, std::move(message));
  state_ = {.next = static_cast<uint32_t>(text_.size())};
}

void Lexer::FailExpecting(absl::string_view what) {
  constexpr size_t kLongest = 40;
  std::string found = absl::StrCat("'", token().spelling, "'");
  if (At(Kind::kString)) {
    found = "a string";
  } else if (At(Kind::kNewline) || At(Kind::kEnd)) {
    found = "the end of the line";
  } else if (found.size() > kLongest || !IsUtf8(found)) {
    found = "this";
  }
  Fail(offset(), absl::StrCat("expected ", what, ", not ", found));
}

}  // namespace ingot::formats
