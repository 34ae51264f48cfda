#include "pipeline/formats/input_formats.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pipeline/formats/protobuf/reader.h"
#include "pipeline/formats/ssa2/reader.h"
#include "pipeline/formats/text/reader.h"
#include "pipeline/formats/wasm/reader.h"
#include "pipeline/support/check.h"
#include "pipeline/support/diagnostic.h"
#include "pipeline/support/files.h"

namespace ingot::formats {
namespace {

constexpr InputFormat kFormats[] = {
    {v1::FORMAT_TEXT, "text", ".ing", kMaxInputBytes, ReadText},
    {v1::FORMAT_PROTOBUF, "protobuf", ".ingpb", kMaxInputBytes, ReadProtobuf},
    // SSA2 writes each type out wherever it occurs: that of MLton's own compiler is a gigabyte.
    {v1::FORMAT_SSA2, "SSA2", ".ssa2", size_t{2000} << 20, ReadSsa2},
    {v1::FORMAT_WASM, "WebAssembly", ".wasm", kMaxInputBytes, ReadWasm},
    {v1::FORMAT_LLVM_BITCODE, "LLVM bitcode", ".bc", kMaxInputBytes, nullptr},
    {v1::FORMAT_LLVM_TEXT, "LLVM assembly", ".ll", kMaxInputBytes, nullptr},
};

const InputFormat* FormatWithId(v1::Format id) {
  const InputFormat* found = std::ranges::find(kFormats, id, &InputFormat::id);
  return found == std::end(kFormats) ? nullptr : found;
}

}  // namespace

absl::Span<const InputFormat> InputFormats() { return kFormats; }

const InputFormat* FormatWithExtension(absl::string_view extension) {
  const InputFormat* found = std::ranges::find(kFormats, extension, &InputFormat::extension);
  return found == std::end(kFormats) ? nullptr : found;
}

absl::StatusOr<const InputFormat*> FormatOf(const v1::Input& input) {
  const InputFormat* format = input.format() == v1::FORMAT_UNSPECIFIED
                                  ? FormatWithExtension(Extension(input.name()))
                                  : FormatWithId(input.format());
  if (format != nullptr) return format;
  if (const auto advice = HowToConvert(input.name()))
    return ToStatus({.message = *advice, .file = input.name()});
  std::vector<std::string> extensions;
  for (const InputFormat& known : kFormats) extensions.push_back(known.extension);
  const std::string advice = "state one, or end the name in " + ListChoices(extensions);
  return ToStatus({.message = "unknown input format; " + advice, .file = input.name()});
}

std::optional<std::string> HowToConvert(absl::string_view file) {
  if (Extension(file) != ".wat" && Extension(file) != ".wast") return std::nullopt;
  return absl::StrCat(
      "Ingot reads WebAssembly's binary format; convert the text with `wasm-tools parse ", file,
      " -o ", Stem(file), ".wasm`");
}

std::string ListChoices(const std::vector<std::string>& choices) {
  return absl::StrCat(absl::StrJoin(choices.begin(), choices.end() - 1, ", "), " or ",
                      choices.back());
}

absl::StatusOr<ir::Module> ReadModule(Format format, absl::string_view file,
                                      absl::string_view contents, const ReadOptions& options) {
  const InputFormat* row = FormatWithId(static_cast<v1::Format>(format));
  INGOT_CHECK(row != nullptr && row->reader != nullptr, "a format that is read has a reader");
  if (contents.size() <= row->max_bytes) return row->reader(file, contents, options);
  const std::string message =
      absl::StrCat("the input is larger than ", row->max_bytes >> 20, " MiB");
  return ToStatus({.message = message, .file = std::string(file)},
                  absl::StatusCode::kResourceExhausted);
}

}  // namespace ingot::formats
