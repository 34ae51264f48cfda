// What differs between the compilers that the launcher can watch.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/launcher/checkout.h"
#include "service/launcher/command_line.h"
#include "service/launcher/source_cache.h"
#include "service/launcher/watch/trace.h"

namespace ingot::launcher {

// One command of one compiler. Immutable.
class Invocation {
 public:
  virtual ~Invocation() = default;

  virtual const CommandLine& line() const = 0;

  // A folder within the project, for when the current one is not.
  virtual std::string Home() const = 0;

  // `base` is the root, if the user has named one.
  virtual Checkout FindCheckout(const std::string& base) const = 0;

  // The back end of Ingot's own Clang may be able to do it. The front end knows for sure.
  virtual bool MaySplit() const { return false; }

  // What a successful run depends on. It may put the outcome's dependency file into parts.
  virtual Evidence Judge(const Trace& trace, const Checkout& checkout, SourceCache& cache,
                         Outcome& outcome) const = 0;

  // For a result that Judge found to need a proof: whether no root can reach it here.
  virtual bool Prove(const Checkout&) const { return false; }
};

// An error from these is a refusal.
absl::StatusOr<std::unique_ptr<Invocation>> ReadCCommand(const std::vector<std::string>& command);
absl::StatusOr<std::unique_ptr<Invocation>> ReadRustCommand(
    const std::vector<std::string>& command);

}  // namespace ingot::launcher
