#include "service/launcher/clang/front_end/hidden_checksums.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "service/launcher/checksums.h"

namespace ingot::launcher {

std::vector<std::string> ListChecksums(const llvm::Module& module) {
  llvm::SetVector<const llvm::MDNode*> nodes;
  for (const llvm::DICompileUnit* unit : module.debug_compile_units()) nodes.insert(unit);
  for (const llvm::Function& function : module) {
    if (const llvm::DISubprogram* subprogram = function.getSubprogram()) nodes.insert(subprogram);
    // Without optimization, only these lead to the types of local variables.
    for (const llvm::BasicBlock& block : function) {
      for (const llvm::Instruction& instruction : block) {
        for (const llvm::DbgVariableRecord& record :
             llvm::filterDbgVars(instruction.getDbgRecordRange())) {
          nodes.insert(record.getRawVariable());
        }
      }
    }
  }
  llvm::SetVector<llvm::StringRef> checksums;
  for (size_t next = 0; next < nodes.size(); ++next) {
    if (const auto* file = llvm::dyn_cast<llvm::DIFile>(nodes[next])) {
      const auto checksum = file->getChecksum();
      if (checksum && checksum->Kind == llvm::DIFile::CSK_MD5) checksums.insert(checksum->Value);
    }
    for (const llvm::MDOperand& operand : nodes[next]->operands()) {
      if (const auto* node = llvm::dyn_cast_or_null<llvm::MDNode>(operand)) nodes.insert(node);
    }
  }
  return {checksums.begin(), checksums.end()};
}

// The strings of metadata are plain text in bitcode, with nothing between them.
std::vector<std::string> HideChecksums(const std::vector<std::string>& checksums,
                                       std::string& bitcode) {
  constexpr size_t kDigits = 2 * kChecksumBytes;
  if (checksums.empty()) return {};
  absl::flat_hash_map<absl::string_view, std::vector<size_t>> places;
  for (const std::string& checksum : checksums) places[checksum];
  for (size_t end = 1, digits = 0; end <= bitcode.size(); ++end) {
    digits = absl::ascii_isxdigit(bitcode[end - 1]) ? digits + 1 : 0;
    if (digits < kDigits) continue;
    const auto found = places.find(absl::string_view(bitcode).substr(end - kDigits, kDigits));
    if (found != places.end()) found->second.push_back(end - kDigits);
  }
  std::vector<std::string> hidden;
  for (const std::string& checksum : checksums) {
    if (places[checksum].size() != 1) continue;
    absl::BytesToHexString(StandInChecksum(hidden.size()))
        .copy(&bitcode[places[checksum][0]], kDigits);
    hidden.push_back(absl::HexStringToBytes(checksum));
  }
  return hidden;
}

}  // namespace ingot::launcher
