// Dependency files for Make, as Clang and GCC lay them out.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "ingot/v1/launcher.pb.h"
#include "service/launcher/checkout.h"

namespace ingot::launcher {

std::string DependencyText(const v1::DependencyFile& file);

// DependencyText gives the text back. It is kept verbatim if it does not have that layout.
v1::DependencyFile ReadDependencies(absl::string_view text, v1::DependencyFile::Layout layout);

void HideRoots(const Checkout& checkout, v1::DependencyFile& file);
void RestoreRoots(const Checkout& checkout, v1::DependencyFile& file);

}  // namespace ingot::launcher
