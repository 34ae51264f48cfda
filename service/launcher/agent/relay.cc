#include "service/launcher/agent/relay.h"

#include <algorithm>
#include <future>
#include <thread>

#include "absl/time/clock.h"
#include "pipeline/support/status_macros.h"

namespace ingot::launcher {
namespace {

// Between the calls that try a server that is down. It doubles.
constexpr absl::Duration kFirstPause = absl::Milliseconds(100), kLongestPause = absl::Seconds(5);
// Enough for a server nearby that has come back.
constexpr absl::Duration kPatienceWhenDown = absl::Milliseconds(25);
// Of one call that puts records, within the limits of any server.
constexpr size_t kBatchBytes = 2 << 20;
constexpr int kBatchRecords = 64;

absl::Status Down() { return absl::UnavailableError("the server did not answer a moment ago"); }

template <typename Value>
absl::Status MoveInto(absl::StatusOr<Value> result, Value& target) {
  INGOT_ASSIGN_OR_RETURN(target, std::move(result));
  return absl::OkStatus();
}

}  // namespace

void BeImpatient(client::RemoteOptions& options) {
  options.connect_timeout = absl::Seconds(2);
  options.unreachable_rounds = 2;
  options.busy_timeout = absl::Minutes(1);
}

v1::AgentReply Relay::Answer(v1::AgentRequest request) {
  v1::AgentReply reply;
  absl::Status status;
  if (request.has_get()) {
    status = LookUp(std::move(request), reply);
    absl::MutexLock lock(&mutex_);
    lookup_trouble_.Update(status);
  } else if (request.has_put()) {
    StartUpload(std::move(request));
  } else if (request.has_compile()) {
    status = MoveInto(server_->Compile(std::move(*request.mutable_compile())),
                      *reply.mutable_response());
    NoteAnswer(status);
  } else {
    status = Flush();
  }
  reply.set_code(static_cast<int>(status.code()));
  reply.set_message(std::string(status.message()));
  return reply;
}

void Relay::NoteAnswer(const absl::Status& status) {
  absl::MutexLock lock(&mutex_);
  if (std::exchange(is_down_, absl::IsUnavailable(status))) return;
  pause_ = kFirstPause;
  next_try_ = absl::Now() + pause_;
}

absl::Status Relay::Await(absl::Duration patience, Call call, v1::AgentReply& reply) {
  std::packaged_task<absl::StatusOr<v1::AgentReply>()> task(
      [self = shared_from_this(), call = std::move(call)]() -> absl::StatusOr<v1::AgentReply> {
        v1::AgentReply own;
        const absl::Status status = call(own);
        self->NoteAnswer(status);
        INGOT_RETURN_IF_ERROR(status);
        return own;
      });
  std::future result = task.get_future();
  std::thread(std::move(task)).detach();
  if (result.wait_for(absl::ToChronoNanoseconds(patience)) == std::future_status::ready) {
    return MoveInto(result.get(), reply);
  }
  const absl::Status late =
      absl::UnavailableError("the server did not answer in " + absl::FormatDuration(patience));
  NoteAnswer(late);
  return late;
}

absl::Status Relay::LookUp(v1::AgentRequest request, v1::AgentReply& reply) {
  absl::ReleasableMutexLock lock(&mutex_);
  const bool was_down = is_down_;
  if (was_down) {
    if (absl::Now() < next_try_) return Down();
    pause_ = std::min(2 * pause_, kLongestPause);
    next_try_ = absl::Now() + pause_;
  }
  lock.Release();
  const auto call = [this, request = std::move(request)](v1::AgentReply& own) {
    return MoveInto(server_->GetSourceRecords(request.affinity(), request.get()),
                    *own.mutable_records());
  };
  const absl::Status status = Await(was_down ? kPatienceWhenDown : options_.patience, call, reply);
  return was_down && absl::IsUnavailable(status) ? Down() : status;
}

void Relay::StartUpload(v1::AgentRequest request) {
  const size_t bytes = request.ByteSizeLong();
  absl::MutexLock lock(&mutex_);
  if (absl::IsPermissionDenied(upload_trouble_)) return;
  if (backlog_bytes_ > options_.max_backlog_bytes) {
    return upload_trouble_.Update(
        absl::ResourceExhaustedError("the uploads fell behind the build"));
  }
  backlog_bytes_ += bytes;
  std::thread([this, self = shared_from_this(), request = std::move(request), bytes]() mutable {
    const absl::Status status = Upload(std::move(request));
    absl::MutexLock done(&mutex_);
    upload_trouble_.Update(status);
    backlog_bytes_ -= bytes;
  }).detach();
}

absl::Status Relay::Upload(v1::AgentRequest request) {
  auto& records = *request.mutable_put()->mutable_records();
  for (auto next = records.begin(); next != records.end();) {
    const auto batch = std::make_shared<v1::SourceRecords>();
    for (size_t bytes = 0; next != records.end() && bytes < kBatchBytes; ++next) {
      if (batch->records_size() == kBatchRecords) break;
      bytes += next->value().size();
      *batch->add_records() = std::move(*next);
    }
    const auto call = [this, batch, affinity = request.affinity()](v1::AgentReply&) {
      return server_->PutSourceRecords(affinity, *batch);
    };
    v1::AgentReply ignored;
    INGOT_RETURN_IF_ERROR(Await(options_.upload_patience, call, ignored));
  }
  return absl::OkStatus();
}

absl::Status Relay::Flush() {
  const auto is_done = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return backlog_bytes_ == 0; };
  absl::MutexLock lock(&mutex_, absl::Condition(&is_done));
  // A token that may only read is no fault.
  absl::Status trouble =
      absl::IsPermissionDenied(upload_trouble_) ? absl::OkStatus() : upload_trouble_;
  trouble.Update(std::exchange(lookup_trouble_, absl::OkStatus()));
  return trouble;
}

bool Relay::HasUploads() {
  absl::MutexLock lock(&mutex_);
  return backlog_bytes_ > 0;
}

}  // namespace ingot::launcher
