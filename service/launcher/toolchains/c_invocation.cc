// GCC and Clang as an Invocation.
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/toolchains/c_checkout.h"
#include "service/launcher/toolchains/c_evidence.h"
#include "service/launcher/toolchains/invocation.h"

namespace ingot::launcher {
namespace {

// The front end would refuse these too, but only after it has loaded.
constexpr Spellings kNeverSplit = {
    "-include-pch",  "--coverage",          "-ftest-coverage", "-fprofile-arcs",
    "-fprofile-use", "-fprofile-instr-use", "-mllvm",          "-S",
    "-emit-llvm"};

class CInvocation final : public Invocation {
 public:
  explicit CInvocation(CCommand command) : command_(std::move(command)) {}

  const CommandLine& line() const override { return command_.line; }

  std::string Home() const override { return AbsolutePath(std::string(FolderOf(line().source))); }

  Checkout FindCheckout(const std::string& base) const override {
    return GuessCheckout(command_, CurrentFolder(), base);
  }

  bool MaySplit() const override {
    const absl::string_view extension = Extension(line().source);
    return !command_.makes_header && extension != ".s" && extension != ".S" &&
           command_.Find(kNeverSplit) == nullptr;
  }

  Evidence Judge(const Trace& trace, const Checkout& checkout, SourceCache& cache,
                 Outcome& outcome) const override {
    return JudgeCCompile(command_, trace, checkout, cache, outcome);
  }

  bool Prove(const Checkout& checkout) const override {
    return RootsStayOutOfTokens(command_, checkout);
  }

 private:
  const CCommand command_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Invocation>> ReadCCommand(const std::vector<std::string>& words) {
  INGOT_ASSIGN_OR_RETURN(CCommand command, ParseCCommand(words));
  return std::make_unique<CInvocation>(std::move(command));
}

}  // namespace ingot::launcher
