#include "pipeline/formats/text/spelling.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats {
namespace {

// By TypeKind, from kRecord on.
constexpr absl::string_view kTypeKeywords[] = {"record", "seq",     "sum",      "weak",
                                               "code",   "closure", "captures", "stack"};
// By Global::Kind.
constexpr absl::string_view kInitializerKeywords[] = {"",      "new",      "seq.of", "",
                                                      "bogus", "any.from", "code",   "closure"};
constexpr absl::string_view kOtherReservedWords[] = {
    "tagged", "mut", "never", "raises", "signed", "by_value", "default", "true", "false"};

template <typename Result, size_t kCount>
std::optional<Result> Find(const absl::string_view (&words)[kCount], absl::string_view word,
                           size_t first = 0) {
  const size_t index = std::find(words, words + kCount, word) - words;
  return index == kCount ? std::nullopt : std::optional(static_cast<Result>(first + index));
}

bool IsPlain(absl::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), IsNameByte);
}

}  // namespace

std::optional<ir::TypeId> FindPrimitive(absl::string_view word) {
  return Find<ir::TypeId>(ir::kPrimitiveNames, word);
}

absl::string_view TypeKeyword(ir::TypeKind kind) {
  return kTypeKeywords[static_cast<size_t>(kind) - ir::kPrimitiveTypeCount];
}

std::optional<ir::TypeKind> FindTypeKeyword(absl::string_view word) {
  return Find<ir::TypeKind>(kTypeKeywords, word, ir::kPrimitiveTypeCount);
}

absl::string_view InitializerKeyword(ir::Global::Kind kind) {
  return kInitializerKeywords[static_cast<size_t>(kind)];
}

std::optional<ir::Global::Kind> FindInitializerKeyword(absl::string_view word) {
  return Find<ir::Global::Kind>(kInitializerKeywords, word);
}

bool IsReservedWord(absl::string_view word) {
  if (word == kVectorWord) return false;
  return FindPrimitive(word) || FindTypeKeyword(word) || Find<size_t>(kOtherReservedWords, word);
}

std::string Quoted(absl::string_view bytes) {
  const bool is_text = IsUtf8(bytes);
  std::string out = "\"";
  for (const char byte : bytes) {
    const size_t special = absl::string_view("\n\t\r\\\"").find(byte);
    if (special != absl::string_view::npos) {
      out += {'\\', "ntr\\\""[special]};
    } else if (absl::ascii_isprint(byte) || (is_text && !absl::ascii_isascii(byte))) {
      out += byte;
    } else {
      absl::StrAppend(&out, "\\x", absl::Hex(static_cast<uint8_t>(byte), absl::kZeroPad2));
    }
  }
  return out + '"';
}

std::string WithSigil(char sigil, absl::string_view name) {
  return sigil + (IsPlain(name) ? std::string(name) : Quoted(name));
}

std::string BareName(absl::string_view name) {
  const bool is_word = IsPlain(name) && (absl::ascii_isalpha(name[0]) || name[0] == '_');
  return is_word && !IsReservedWord(name) ? std::string(name) : Quoted(name);
}

void MakeUnique(std::vector<std::string>& names) {
  absl::flat_hash_map<std::string, uint32_t> last_suffix;
  std::vector<std::string*> repeated;
  for (std::string& name : names) {
    if (!name.empty() && !last_suffix.try_emplace(name).second) repeated.push_back(&name);
  }
  for (std::string* name : repeated) {
    std::string fresh;
    do {
      fresh = absl::StrCat(*name, ".", ++last_suffix[*name]);
    } while (!last_suffix.try_emplace(fresh).second);
    *name = std::move(fresh);
  }
}

}  // namespace ingot::formats
