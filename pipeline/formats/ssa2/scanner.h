// Takes SSA2 text apart on the parser's demand. Names such as `::_4` and `~!_0` look like
// punctuation, so only the grammar can tell where a token ends.
#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "pipeline/formats/ssa2/syntax.h"

namespace ingot::ssa2 {

// It always stands at a token, past spaces and comments. After an error it stands at the end.
class Scanner {
 public:
  Scanner(absl::string_view text, FirstError& error);

  uint32_t offset() const { return position_; }
  bool AtEnd() const { return position_ >= text_.size(); }
  // The byte that far ahead, or 0 past the end.
  char Peek(size_t ahead = 0) const { return At(position_ + ahead); }

  // Punctuation.
  bool Accept(absl::string_view text);
  void Expect(absl::string_view text);

  // A keyword or a name; empty if none stands here.
  absl::string_view PeekWord() const;
  bool AcceptWord(absl::string_view word);
  void ExpectWord(absl::string_view word);
  absl::string_view Word(absl::string_view what);
  // Digits, letters, `.` and `~`: a literal up to the colon before its type.
  absl::string_view Numeral();
  // The bytes of a string literal.
  std::string String();
  absl::string_view RestOfLine();
  // From the `(` here to the `)` that matches it, with no regard to comments. It takes nothing.
  absl::string_view PeekParentheses() const;
  absl::string_view Take(size_t count);
  // Where the last token ended.
  uint32_t end_of_last() const { return end_of_last_; }

  void Fail(uint32_t offset, std::string message);
  void FailExpecting(absl::string_view what);

 private:
  char At(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }
  size_t WordEnd(size_t start) const;
  bool StartsComment() const;
  void SkipComment();
  void SkipSpace();
  void Escape(std::string& bytes);

  absl::string_view text_;
  size_t position_ = 0, end_of_last_ = 0;
  FirstError& error_;
};

}  // namespace ingot::ssa2
