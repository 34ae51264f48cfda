#include "service/engine/request_key.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "pipeline/formats/input_formats.h"
#include "pipeline/support/resources.h"
#include "pipeline/support/status_macros.h"
#include "service/api/failure.h"

namespace ingot::server {
namespace {

// Hashing more than this would hold up a thread of gRPC's.
constexpr uint64_t kQuickBytes = 64 << 10;
constexpr size_t kMaxNameBytes = 4096;
constexpr size_t kMaxOptionsBytes = 1 << 20;

std::string SerializeDeterministically(const google::protobuf::Message& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&coded);
  }
  return bytes;
}

cache::Key Sha256Of(const Spool& content) {
  return cache::Sha256OfPieces([&](absl::FunctionRef<void(absl::string_view)> add) {
    const auto take = [&](absl::string_view piece) {
      add(piece);
      return absl::OkStatus();
    };
    content.Read(take).IgnoreError();
  });
}

// Leaves `input` with a name and a format. Returns the digest of its content.
absl::StatusOr<v1::Digest> Normalize(v1::Input& input, const std::optional<Spool>& content) {
  if (input.name().empty()) input.set_name("input");
  if (input.name().size() > kMaxNameBytes) {
    return RequestError("", absl::StrCat("an input's name is over ", kMaxNameBytes, " bytes"));
  }
  if (!content && !input.has_digest()) {
    return RequestError(input.name(), "the input has no content, text, module or digest");
  }
  if (input.has_digest() && input.digest().sha256().size() != sizeof(cache::Key)) {
    return RequestError(input.name(), "a digest's sha256 must be 32 bytes long");
  }
  if (!IsProfile(input)) {
    INGOT_ASSIGN_OR_RETURN(const formats::InputFormat* format, formats::FormatOf(input));
    input.set_format(format->id);
  }
  if (!content) return input.digest();

  v1::Digest digest;
  digest.set_sha256(std::string(Sha256Of(*content).bytes()));
  digest.set_size(content->size());
  if (input.has_digest() && input.digest().sha256() != digest.sha256()) {
    return RequestError(input.name(), "the content that was sent does not match its digest");
  }
  return digest;
}

absl::Status CheckShape(v1::CompileRequest& request) {
  if (request.inputs().empty() || request.inputs_size() > kMaxInputs) {
    return RequestError("", absl::StrCat("a request must have 1 to ", kMaxInputs, " inputs"));
  }
  v1::CompileOptions& options = *request.mutable_options();
  const size_t options_bytes = options.ByteSizeLong();
  if (options_bytes > kMaxOptionsBytes) {
    return RequestError("", absl::StrCat("the options are over ", FormatSize(kMaxOptionsBytes)));
  }
  // To ignore a newer client's option would be to give it the wrong object.
  options.DiscardUnknownFields();
  if (options.ByteSizeLong() == options_bytes) return absl::OkStatus();
  return RequestError("", "the request has an option that this server is too old to know",
                      absl::StatusCode::kUnimplemented);
}

std::vector<v1::KeyPart> ExplainKey(const KeyContext& context, const v1::CompileRequest& canonical,
                                    absl::string_view implied) {
  std::vector<v1::KeyPart> parts;
  const auto add = [&](const char* name, absl::string_view value) {
    parts.emplace_back().set_name(name);
    parts.back().set_value(std::string(value));
  };
  add("tenant", context.tenant);
  add("build-id", context.build_id);
  for (const v1::Input& input : canonical.inputs()) {
    add("input", absl::StrCat(v1::Format_Name(input.format()), " ",
                              absl::BytesToHexString(input.digest().sha256())));
    if (!input.library_name().empty()) add("library", absl::CEscape(input.library_name()));
  }
  if (const v1::ClangOptions& clang = canonical.options().clang(); !clang.version().empty()) {
    add(clang.thin_lto() ? "clang-thin-lto" : "clang", absl::CEscape(clang.version()));
    for (const std::string& argument : clang.arguments()) add("argument", absl::CEscape(argument));
  } else {
    add("options", canonical.options().ShortDebugString());
  }
  for (absl::string_view line : absl::StrSplit(implied, '\n', absl::SkipEmpty())) {
    add("resolved", absl::CEscape(line));
  }
  return parts;
}

}  // namespace

absl::StatusOr<KeyedRequest> KeyRequest(Request& whole, const KeyContext& context) {
  v1::CompileRequest& request = whole.message;
  INGOT_RETURN_IF_ERROR(CheckShape(request));
  KeyedRequest keyed;
  // The request with digests for inputs and with its options resolved is what the key covers.
  v1::CompileRequest canonical;
  std::string names;
  for (int i = 0; i < request.inputs_size(); ++i) {
    v1::Input& input = *request.mutable_inputs(i);
    INGOT_ASSIGN_OR_RETURN(const v1::Digest digest, Normalize(input, whole.contents[i]));
    if (digest.size() > context.max_input_bytes - keyed.input_bytes) {
      const std::string limit = FormatSize(context.max_input_bytes);
      return RequestError(input.name(), "the input is larger than the limit of " + limit,
                          absl::StatusCode::kResourceExhausted);
    }
    keyed.input_bytes += digest.size();
    keyed.has_inputs &= whole.contents[i].has_value();
    absl::StrAppend(&names, input.name(), "\n");
    v1::Input& entry = *canonical.add_inputs();
    entry.set_format(input.format());
    entry.set_library_name(input.library_name());
    entry.mutable_digest()->set_sha256(digest.sha256());
  }
  INGOT_ASSIGN_OR_RETURN(const std::string implied, ResolveOptions(request, context.pipelines));
  *canonical.mutable_options() = request.options();

  keyed.key = cache::MakeKey("request/1", context.tenant,
                             {context.build_id, SerializeDeterministically(canonical), implied});
  keyed.flight_key = cache::HashParts({keyed.key.bytes(), names});
  if (request.explain()) keyed.parts = ExplainKey(context, canonical, implied);
  const v1::Inspection& inspection = request.options().inspection();
  keyed.cacheable =
      !request.no_cache() && !inspection.report() && !inspection.trace() && !inspection.verbose();
  return keyed;
}

bool IsQuickToKey(const Request& request) {
  // A profile's options hold regular expressions.
  return request.Footprint() <= kQuickBytes && !request.message.options().has_profile();
}

}  // namespace ingot::server
