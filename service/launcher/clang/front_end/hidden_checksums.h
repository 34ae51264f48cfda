// See service/launcher/checksums.h.
#pragma once

#include <string>
#include <vector>

#include "llvm/IR/Module.h"

namespace ingot::launcher {

// Those of the files that its debug information names, in hexadecimal, each once. The order
// depends only on the shape of that information.
std::vector<std::string> ListChecksums(const llvm::Module& module);

// Puts a stand-in in the place of each that the bitcode holds just once. Returns their bytes, by
// the stand-ins' indexes.
std::vector<std::string> HideChecksums(const std::vector<std::string>& checksums,
                                       std::string& bitcode);

}  // namespace ingot::launcher
