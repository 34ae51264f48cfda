// The reader of the text form.
#pragma once

#include "pipeline/formats/formats.h"

namespace ingot::formats {

// As ReadModule(), for a text within the size limit.
absl::StatusOr<ir::Module> ReadText(absl::string_view file, absl::string_view text,
                                    const ReadOptions& options);

}  // namespace ingot::formats
