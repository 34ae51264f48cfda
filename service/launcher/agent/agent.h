// The launcher's way to the servers. A new connection costs several round trips, and a build runs
// thousands of launchers, so they share one: that of an agent, which the first of them starts.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ingot/v1/launcher.pb.h"
#include "service/client/client.h"
#include "service/launcher/record_store.h"

namespace ingot::launcher {

// There is one agent for each user and set of options. It ends when it has been idle for a while.
// This connects at its first call. A fault in the options is a UsageError. Not thread-safe.
class Agent final : public RecordStore {
 public:
  Agent(const client::RemoteOptions& options, bool is_read_only);
  Agent(const Agent&) = delete;
  ~Agent() override;

  absl::StatusOr<v1::SourceRecords> Get(absl::string_view affinity,
                                        v1::SourceRecords keys) override;
  // Returns as soon as the agent has them.
  void Put(absl::string_view affinity, v1::SourceRecords records) override;
  absl::StatusOr<v1::CompileResponse> Compile(v1::CompileRequest request);

  // If the agent runs, waits for its uploads, and ends it. An error is that of an upload.
  absl::Status Flush();

 private:
  std::string SocketName() const;
  absl::Status Connect(bool may_start);
  absl::Status Start(int listener) const;
  absl::StatusOr<v1::AgentReply> Call(const v1::AgentRequest& request);

  v1::AgentSettings settings_;
  const bool is_read_only_;
  int socket_ = -1;
};

}  // namespace ingot::launcher
