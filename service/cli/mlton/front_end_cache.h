// Spares a run of MLton's front end whose command and files are those of an earlier one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pipeline/support/subprocess.h"
#include "service/command/settings.h"
#include "service/launcher/source_cache.h"
#include "service/launcher/watch/watched_compile.h"

namespace ingot::client {
class Compiler;
}

namespace ingot::mlton {

struct CacheAccess {
  client::Settings settings;
  // Null if the service runs in this process.
  client::Compiler* server = nullptr;
  // Print the parts of the key on standard error.
  bool explains = false;
};

// What one run of the front end gives.
struct Products {
  int exit_status = 0;
  std::string messages, header, ssa2;
};

// For one command: Find, and on a miss Run and Store. Not thread-safe.
class FrontEndCache {
 public:
  struct Task {
    // It ends with the full path of the source.
    std::vector<std::string> command;
    // Where it runs, and the files that it writes there.
    std::string folder;
    std::vector<std::string> outputs;
    // The source as the user named it, which shapes the names in the products.
    std::string given_path;
  };

  FrontEndCache(const CacheAccess& access, const Task& task);
  ~FrontEndCache();

  std::optional<Products> Find();
  // As RunProgram, but it watches what MLton reads.
  absl::StatusOr<ProgramResult> Run();
  void Store(const Products& products);

 private:
  launcher::Evidence Judge(const Products& products) const;

  const CacheAccess& access_;
  const launcher::CommandLine line_;
  const launcher::Checkout checkout_;
  const launcher::FileDigests digests_;
  launcher::LocalStore local_;
  const std::unique_ptr<launcher::RecordStore> server_;
  launcher::SourceCache cache_;
  std::optional<launcher::WatchedCompile> watched_;
};

}  // namespace ingot::mlton
