#include "service/daemon/rpc/rpc_service.h"

#include <functional>

#include "pipeline/support/status_macros.h"
#include "service/api/chunks.h"
#include "service/daemon/rpc/raw_call.h"
#include "service/daemon/rpc/streaming_compile.h"
#include "service/engine/purge.h"
#include "service/engine/runtime_files.h"
#include "service/engine/source_records.h"

namespace ingot::server {
namespace {

using Lane = CompileService::Lane;

class UnaryCompile final : public RawCall {
 public:
  using RawCall::RawCall;

 private:
  absl::Status Take(grpc::ByteBuffer& message) override {
    INGOT_ASSIGN_OR_RETURN(Request request, DecodeCompileRequest(message));
    INGOT_RETURN_IF_ERROR(Accept(request));
    const auto done = [this](absl::StatusOr<Reply> reply) {
      ConcludeCompile(std::move(reply), EncodeUnaryReply);
    };
    Submit(std::make_shared<Request>(std::move(request)), /*uploaded=*/false, done, nullptr);
    return absl::OkStatus();
  }
};

// A call with one message each way, whose answer takes a short time in a lane.
template <typename Question, typename Answer>
class Errand final : public RawCall {
 public:
  using Work = std::function<absl::StatusOr<Answer>(const Caller&, const Question&)>;

  Errand(const Opening& opening, Lane lane, const Work& work)
      : RawCall(opening), lane_(lane), work_(work) {}

 private:
  absl::Status Take(grpc::ByteBuffer& message) override {
    const size_t size = message.Length();
    INGOT_RETURN_IF_ERROR(DecodeFewFields(message, question_));
    INGOT_RETURN_IF_ERROR(Pay(claim_, size));
    Post(lane_, [this] { Conclude(Run()); });
    return absl::OkStatus();
  }

  absl::StatusOr<Messages> Run() {
    INGOT_ASSIGN_OR_RETURN(const Answer answer, work_(caller(), question_));
    return EncodeHeld(answer, [this](cache::Value bytes) { return Hold(std::move(bytes)); });
  }

  const Lane lane_;
  const Work& work_;
  std::unique_ptr<MemoryBudget::Claim> claim_;
  Question question_;
};

class RpcService final : public RawService {
 public:
  explicit RpcService(const Backend& backend) : RawService(backend) {
    AddCall<UnaryCompile>("/ingot.v1.Compiler/Compile", RawCall::Kind::kUnary);
    Serve("/ingot.v1.Compiler/CompileStream", RawCall::Kind::kStream, MakeStreamingCompile);

    CompileService& service = backend.service;
    v1::GetInfoResponse info = service.Info();
    info.mutable_limits()->set_max_message_bytes(backend.max_message_bytes);
    info.mutable_limits()->set_max_chunk_bytes(kMaxChunkBytes);
    AddErrand<v1::GetInfoRequest, v1::GetInfoResponse>("/ingot.v1.Compiler/GetInfo", Lane::kLocal,
                                                       [info](auto&, auto&) { return info; });
    AddErrand<v1::GetRuntimeRequest, v1::GetRuntimeResponse>(
        "/ingot.v1.Compiler/GetRuntime", Lane::kLocal,
        [](auto&, auto& request) { return GetRuntime(request); });
    AddErrand<v1::GetStatsRequest, v1::Stats>(
        "/ingot.v1.Compiler/GetStats", Lane::kLocal,
        [&](const Caller& caller, auto&) { return service.usage().Of(caller.tenant); });
    AddErrand<v1::SourceRecords, v1::SourceRecords>(
        "/ingot.v1.Compiler/GetSourceRecords", Lane::kShared, [&](auto& caller, auto& keys) {
          absl::StatusOr<v1::SourceRecords> records;
          const absl::Status paid = ReadOnBudget(service.budget(), caller.tenant, [&] {
            records = GetSourceRecords(service.cache(), caller, keys);
          });
          if (!paid.ok()) records = paid;
          return records;
        });
    AddErrand<v1::SourceRecords, v1::PutSourceRecordsResponse>(
        "/ingot.v1.Compiler/PutSourceRecords", Lane::kLocal,
        [&](auto& caller, auto& records) -> absl::StatusOr<v1::PutSourceRecordsResponse> {
          INGOT_RETURN_IF_ERROR(PutSourceRecords(service.cache(), caller, records));
          return v1::PutSourceRecordsResponse();
        });
    AddErrand<v1::PurgeRequest, v1::PurgeResponse>(
        "/ingot.v1.Compiler/Purge", Lane::kShared,
        [&](auto& caller, auto& request) { return Purge(service.cache(), caller, request); });
  }

 private:
  template <typename Question, typename Answer>
  void AddErrand(const char* path, Lane lane, typename Errand<Question, Answer>::Work work) {
    AddCall<Errand<Question, Answer>>(path, RawCall::Kind::kUnary, lane, std::move(work));
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeRpcService(const Backend& backend) {
  return std::make_unique<RpcService>(backend);
}

}  // namespace ingot::server
