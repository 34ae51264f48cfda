// The reader of serialized messages.
#pragma once

#include "pipeline/formats/formats.h"

namespace ingot::formats {

// As ReadModule(), for bytes within the size limit.
absl::StatusOr<ir::Module> ReadProtobuf(absl::string_view file, absl::string_view bytes,
                                        const ReadOptions& options);

}  // namespace ingot::formats
