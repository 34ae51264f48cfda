// What the agent does with its launchers' calls.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "ingot/v1/launcher.pb.h"
#include "service/client/client.h"

namespace ingot::launcher {

// Makes `options` give up on a server quickly, since there is a compiler here to fall back on.
void BeImpatient(client::RemoteOptions& options);

struct RelayOptions {
  // How long a compile waits for a lookup.
  absl::Duration patience = absl::Seconds(2);
  absl::Duration upload_patience = absl::Minutes(1);
  // Uploads beyond this are dropped.
  size_t max_backlog_bytes = 512 << 20;
};

// Once the server has failed to answer, it counts as down, and calls fail at once. Now and then one
// is still sent, but hardly waited for. The server is up again as soon as any call is answered.
// Thread-safe. Calls go on in the background, and keep it alive.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  Relay(std::unique_ptr<client::Compiler> server, RelayOptions options)
      : server_(std::move(server)), options_(options) {}

  v1::AgentReply Answer(v1::AgentRequest request);

  bool HasUploads();

 private:
  using Call = std::function<absl::Status(v1::AgentReply&)>;

  // Runs the call on a thread of its own.
  absl::Status Await(absl::Duration patience, Call call, v1::AgentReply& reply);
  absl::Status LookUp(v1::AgentRequest request, v1::AgentReply& reply);
  void StartUpload(v1::AgentRequest request);
  absl::Status Upload(v1::AgentRequest request);
  absl::Status Flush();
  void NoteAnswer(const absl::Status& status);

  const std::unique_ptr<client::Compiler> server_;
  const RelayOptions options_;
  absl::Mutex mutex_;
  bool is_down_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Time next_try_ ABSL_GUARDED_BY(mutex_);
  absl::Duration pause_ ABSL_GUARDED_BY(mutex_);
  size_t backlog_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // The first failure of an upload.
  absl::Status upload_trouble_ ABSL_GUARDED_BY(mutex_);
  // The same of a lookup since the last flush. A launcher uploads nothing after one.
  absl::Status lookup_trouble_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ingot::launcher
