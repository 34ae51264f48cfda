// The flags that say where the service runs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "pipeline/support/flags.h"
#include "service/command/settings.h"

namespace ingot::client {

class Compiler;

// The first step of main(), in a program that calls the service or runs it.
void PrepareToCompile();

class ServiceFlags {
 public:
  void Declare(Flags& flags);

  // The settings that the flags give.
  Settings::Values Given() const;

  // The flags over the other settings. No server means the service in this process.
  absl::StatusOr<RemoteOptions> Remote() const;

  // Destroy the result before the process exits: that is when an overfull cache is trimmed.
  absl::StatusOr<std::unique_ptr<Compiler>> Open() const;
  absl::StatusOr<std::unique_ptr<Compiler>> Open(const Settings& settings) const;

  // Where this machine keeps its cache and its counts. Empty if nowhere.
  std::string CacheFolder() const;

 private:
  std::optional<std::string> server_, cache_dir_;
  std::string token_file_, tls_ca_, tls_cert_, tls_key_, tls_server_name_;
  std::string cache_size_;
  bool tls_ = false;
  uint32_t threads_ = 0;
  std::string timeout_;
};

}  // namespace ingot::client
