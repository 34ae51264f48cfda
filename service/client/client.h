// The C++ client of the compile service. Installed, it is the CMake target Ingot::client.
//
//   absl::StatusOr<std::unique_ptr<Compiler>> compiler = Connect({.servers = {"127.0.0.1:7433"}});
//   v1::CompileRequest request;
//   v1::Input& input = *request.add_inputs();
//   input.set_name("fib.ing");
//   input.set_content(text);
//   absl::StatusOr<v1::CompileResponse> response = (*compiler)->Compile(std::move(request));
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "ingot/v1/compiler.pb.h"

namespace ingot::client {

// Called on any thread, one call at a time, and only while Compile runs.
using ProgressCallback = std::function<void(const v1::Progress&)>;

// The service, wherever it runs. Thread-safe; every call blocks.
//
// An error has the status code that compiler.proto lists and a message for a person. ToFailure, in
// service/api/failure.h, gives its structured form.
class Compiler {
 public:
  virtual ~Compiler() = default;

  // Inputs and artifacts may have any size that the server allows. An input's content crosses the
  // network only on a cache miss.
  virtual absl::StatusOr<v1::CompileResponse> Compile(v1::CompileRequest request,
                                                      const ProgressCallback& progress = {}) = 0;

  virtual absl::StatusOr<v1::GetInfoResponse> GetInfo() = 0;

  // Of the first server that answers.
  virtual absl::StatusOr<v1::Stats> GetStats() = 0;

  // Calls with the same `affinity` go to the same server.
  virtual absl::StatusOr<v1::SourceRecords> GetSourceRecords(absl::string_view affinity,
                                                             const v1::SourceRecords& keys) = 0;
  virtual absl::Status PutSourceRecords(absl::string_view affinity,
                                        const v1::SourceRecords& records) = 0;

  // Through the first server that answers. Those that share no cache tier with it are not purged.
  virtual absl::StatusOr<v1::PurgeResponse> Purge(const v1::PurgeRequest& /*request*/) {
    return absl::UnimplementedError("this compiler cannot purge its cache");
  }

  // The archives and headers that a program for that target is linked with.
  virtual absl::StatusOr<v1::GetRuntimeResponse> GetRuntime(
      const v1::GetRuntimeRequest& /*request*/) {
    return absl::UnimplementedError("this compiler hands out no runtime");
  }
};

struct RemoteOptions {
  // Each is HOST:PORT, or dns:///HOST:PORT for every address of that name. Equal requests go to the
  // same one of them, and to the next only if it is unreachable. A call during which two of them
  // die fails as ABORTED.
  std::vector<std::string> servers;
  std::string token;
  // The queue is fair between names. Empty means this host.
  std::string client_name;

  // Any of the four fields below it implies this.
  bool tls = false;
  // Paths of PEM files. Without authorities, the system's are trusted.
  std::string tls_ca, tls_cert, tls_key;
  // The name to expect in the server's certificate, if it is not HOST.
  std::string tls_server_name;

  // For a whole call, with its retries.
  absl::Duration timeout = absl::InfiniteDuration();
  // For looking a name up, and for one connection attempt.
  absl::Duration connect_timeout = absl::Seconds(5);
  // How often to try all the servers while none is reachable. The waits double from 50 ms.
  int unreachable_rounds = 6;
  // How long to go on asking a server that says it is busy.
  absl::Duration busy_timeout = absl::Minutes(10);
};

// Splits a list such as "a:7433,b:7433".
std::vector<std::string> SplitServers(absl::string_view list);

// From INGOT_SERVER, INGOT_TOKEN, INGOT_TOKEN_FILE, INGOT_CLIENT_NAME, INGOT_TLS, INGOT_TLS_CA,
// INGOT_TLS_CERT, INGOT_TLS_KEY and INGOT_TLS_SERVER_NAME. A `token_file` wins over the variables.
absl::StatusOr<RemoteOptions> RemoteOptionsFromEnvironment(std::string token_file = "");
// The same, where `variable` gives the value of each, or the empty string.
absl::StatusOr<RemoteOptions> RemoteOptionsFrom(
    const std::function<std::string(const char* name)>& variable, std::string token_file = "");

// Checks the options and reads their files. Connections are made as calls need them.
absl::StatusOr<std::unique_ptr<Compiler>> Connect(RemoteOptions options);

}  // namespace ingot::client
