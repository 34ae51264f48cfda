#include "service/client/client.h"

#include <algorithm>
#include <optional>

#include "pipeline/support/status_macros.h"
#include "service/api/chunks.h"
#include "service/api/failure.h"
#include "service/cache/key.h"
#include "service/cache/seal.h"
#include "service/client/server_set.h"

namespace ingot::client {
namespace {

using Stub = v1::Compiler::Stub;
using Stream = grpc::ClientReaderWriter<v1::CompileStreamRequest, v1::CompileStreamResponse>;

// Input up to this size goes with the request: it costs less than a round trip would.
constexpr size_t kInlineBytes = 8 << 10;

// A request whose large inputs have been replaced by their digests.
struct SplitRequest {
  v1::CompileStreamRequest header;
  // By input; empty for those that are in the header.
  std::vector<std::string> contents;
  std::string affinity;
};

SplitRequest Split(v1::CompileRequest request) {
  SplitRequest split;
  size_t room = kInlineBytes;
  for (v1::Input& input : *request.mutable_inputs()) {
    if (input.has_module()) {
      input.set_format(v1::FORMAT_PROTOBUF);
      input.set_content(input.module().SerializeAsString());
    } else if (input.has_text()) {
      input.set_content(std::string(std::move(*input.mutable_text())));
    }
    std::string& content = split.contents.emplace_back();
    const std::string digest = input.has_digest()
                                   ? input.digest().sha256()
                                   : std::string(cache::Sha256(input.content()).bytes());
    split.affinity += digest;
    if (input.content().size() <= room) {
      room -= input.content().size();
      continue;
    }
    content = std::move(*input.mutable_content());
    input.mutable_digest()->set_sha256(digest);
    input.mutable_digest()->set_size(content.size());
  }
  // The options are left out: one server then holds a program's functions for all of them.
  *split.header.mutable_request() = std::move(request);
  return split;
}

// A failed write needs no handling: the reads that follow tell why the call ended.
void Upload(const std::vector<std::string>& contents, bool compress, Stream& stream) {
  v1::CompileStreamRequest message;
  v1::Chunk& chunk = *message.mutable_chunk();
  chunk.set_zstd(compress);
  for (size_t index = 0; index < contents.size(); ++index) {
    chunk.set_index(index);
    for (size_t offset = 0; offset < contents[index].size(); offset += kChunkBytes) {
      const auto piece = absl::string_view(contents[index]).substr(offset, kChunkBytes);
      chunk.set_data(compress ? cache::Compress(piece) : std::string(piece));
      if (!stream.Write(message)) return;
    }
  }
  stream.WritesDone();
}

absl::Status CompileOnce(ServerSet::Attempt attempt, const SplitRequest& request,
                         const ProgressCallback& progress, v1::CompileResponse& response) {
  // The metadata then travels with the first message.
  attempt.context.set_initial_metadata_corked(true);
  const std::unique_ptr<Stream> stream = attempt.stub.CompileStream(&attempt.context);
  stream->Write(request.header);
  response.Clear();
  std::optional<v1::Failure> failure;
  for (v1::CompileStreamResponse message; stream->Read(&message);) {
    attempt.answered = true;
    if (message.has_send_inputs()) {
      Upload(request.contents, !attempt.loopback, *stream);
    } else if (message.has_progress() && progress) {
      progress(message.progress());
    } else if (message.has_response()) {
      response = std::move(*message.mutable_response());
    } else if (message.has_chunk() &&
               std::cmp_less(message.chunk().index(), response.artifacts_size())) {
      response.mutable_artifacts(static_cast<int>(message.chunk().index()))
          ->mutable_content()
          ->append(message.chunk().data());
    } else if (message.has_failure()) {
      failure = message.failure();
    }
  }
  const absl::Status status = FromGrpcStatus(stream->Finish());
  if (!status.ok()) return failure ? FromFailure(status.code(), *failure) : status;
  bool whole = response.cache() != v1::CACHE_RESULT_UNSPECIFIED;
  for (const v1::Artifact& artifact : response.artifacts()) {
    whole &= artifact.content().size() == artifact.size();
  }
  return whole ? absl::OkStatus() : absl::DataLossError("the server's reply is incomplete");
}

class RemoteCompiler final : public Compiler {
 public:
  explicit RemoteCompiler(std::unique_ptr<ServerSet> servers) : servers_(std::move(servers)) {}

  absl::StatusOr<v1::CompileResponse> Compile(v1::CompileRequest request,
                                              const ProgressCallback& progress) override {
    // With nothing to upload, a miss is NOT_FOUND.
    const bool only_digests = std::ranges::all_of(request.inputs(), &v1::Input::has_digest);
    const SplitRequest split = Split(std::move(request));
    if (only_digests) return Call(split.affinity, &Stub::Compile, split.header.request());
    v1::CompileResponse response;
    INGOT_RETURN_IF_ERROR(servers_->Call(split.affinity, [&](ServerSet::Attempt attempt) {
      return CompileOnce(attempt, split, progress, response);
    }));
    return response;
  }

  absl::StatusOr<v1::GetInfoResponse> GetInfo() override { return Call("", &Stub::GetInfo, {}); }

  absl::StatusOr<v1::Stats> GetStats() override { return Call("", &Stub::GetStats, {}); }

  absl::StatusOr<v1::SourceRecords> GetSourceRecords(absl::string_view affinity,
                                                     const v1::SourceRecords& keys) override {
    return Call(affinity, &Stub::GetSourceRecords, keys);
  }

  absl::Status PutSourceRecords(absl::string_view affinity,
                                const v1::SourceRecords& records) override {
    return Call(affinity, &Stub::PutSourceRecords, records).status();
  }

  absl::StatusOr<v1::PurgeResponse> Purge(const v1::PurgeRequest& request) override {
    return Call("", &Stub::Purge, request);
  }

  absl::StatusOr<v1::GetRuntimeResponse> GetRuntime(const v1::GetRuntimeRequest& request) override {
    return Call("", &Stub::GetRuntime, request);
  }

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(absl::string_view affinity,
                                grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) {
    Response response;
    INGOT_RETURN_IF_ERROR(servers_->Call(affinity, [&](ServerSet::Attempt attempt) {
      return FromGrpcStatus((attempt.stub.*method)(&attempt.context, request, &response));
    }));
    return response;
  }

  const std::unique_ptr<ServerSet> servers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Compiler>> Connect(RemoteOptions options) {
  INGOT_ASSIGN_OR_RETURN(auto servers, ServerSet::Create(std::move(options)));
  return std::make_unique<RemoteCompiler>(std::move(servers));
}

}  // namespace ingot::client
