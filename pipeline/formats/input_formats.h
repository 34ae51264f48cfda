// The table of the formats that an input may have. The service and the commands take their
// choices, help and messages from it, so a new format needs only a row in input_formats.cc.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "ingot/v1/compiler.pb.h"
#include "pipeline/formats/formats.h"

namespace ingot::formats {

struct InputFormat {
  v1::Format id;
  const char* name;       // For people.
  const char* extension;  // Without its dot, this is also the value of --format.
  size_t max_bytes;
  // Gives a verified module, or a status with a Diagnostic. Null for input that goes to LLVM.
  absl::StatusOr<ir::Module> (*reader)(absl::string_view file, absl::string_view contents,
                                       const ReadOptions& options);
};

absl::Span<const InputFormat> InputFormats();

// Null if no format has this extension.
const InputFormat* FormatWithExtension(absl::string_view extension);

// The format that `input` states, or else the one that its name's extension tells.
absl::StatusOr<const InputFormat*> FormatOf(const v1::Input& input);

// For a file whose extension tells of a format that another tool must convert first.
std::optional<std::string> HowToConvert(absl::string_view file);

// Such as ".ing, .ingpb or .ssa2".
std::string ListChoices(const std::vector<std::string>& choices);

}  // namespace ingot::formats
