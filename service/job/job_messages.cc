#include "service/job/job_messages.h"

#include <algorithm>
#include <climits>
#include <optional>

#include "absl/strings/ascii.h"
#include "codegen/worker/record.h"
#include "codegen/worker/worker_pool.h"
#include "pipeline/support/check.h"
#include "service/api/failure.h"
#include "service/api/wire_fields.h"

namespace ingot::server {
namespace {

using codegen::RecordReader;
using codegen::RecordWriter;
using driver::Trace;

constexpr size_t kLongestStage = 64;
// An error may quote names of any length.
constexpr size_t kLongestErrorText = 64 << 10;
constexpr size_t kLongestFailure = 1 << 20;
constexpr size_t kMostFailureFields = 32;
constexpr size_t kRoomForTail = 16;

absl::Status Malformed() { return absl::InternalError("the job sent a malformed message"); }

void Shorten(std::string& text) {
  if (text.size() > kLongestErrorText) text = ToValidUtf8(text.substr(0, kLongestErrorText));
}

std::string EncodeError(const absl::Status& status) {
  v1::Failure failure = ToFailure(status);
  Shorten(*failure.mutable_message());
  for (v1::Diagnostic& diagnostic : *failure.mutable_diagnostics()) {
    Shorten(*diagnostic.mutable_message());
    Shorten(*diagnostic.mutable_function());
  }
  return failure.SerializeAsString() + codegen::AsTail({static_cast<char>(status.code())});
}

// A job may not make a client try again, or elsewhere.
absl::Status DecodeError(absl::StatusCode code, absl::string_view bytes) {
  using enum absl::StatusCode;
  v1::Failure failure;
  if (bytes.size() > kLongestFailure || !ParseBounded(bytes, kMostFailureFields, failure)) {
    return Malformed();
  }
  failure.clear_retry_after_seconds();
  const bool blames_input =
      code == kInvalidArgument || code == kUnimplemented || code == kResourceExhausted;
  return FromFailure(blames_input ? code : kInternal, failure);
}

}  // namespace

// The module comes first, so that the job can cut the rest off it without a copy.
codegen::Payload EncodeJob(const v1::CompileRequest& request,
                           absl::Span<const Spool* const> contents) {
  v1::CompileRequest sized = request;
  codegen::Payload payload;
  for (size_t input = 0; input < contents.size(); ++input) {
    payload.Add(*contents[input]);
    sized.mutable_inputs(input)->mutable_digest()->set_size(contents[input]->size());
  }
  payload.Add(codegen::AsTail(sized.SerializeAsString()));
  return payload;
}

v1::CompileRequest DecodeJob(std::string bytes) {
  v1::CompileRequest request;
  const std::optional<std::string> tail = codegen::CutTail(bytes);
  const bool whole = tail && request.ParseFromString(*tail) && request.inputs_size() > 0;
  INGOT_CHECK(whole, "the daemon sends a job a module");
  for (int input = request.inputs_size() - 1; input > 0; --input) {
    const size_t start = bytes.size() - request.inputs(input).digest().size();
    request.mutable_inputs(input)->set_content(bytes.substr(start));
    bytes.resize(start);
  }
  request.mutable_inputs(0)->set_content(std::move(bytes));
  return request;
}

absl::StatusOr<absl::string_view> DecodeStage(absl::string_view bytes) {
  if (bytes.size() > kLongestStage || !std::ranges::all_of(bytes, absl::ascii_isgraph)) {
    return Malformed();
  }
  return bytes;
}

std::string EncodeUnits(const UnitBatch& batch, bool with_names) {
  RecordWriter writer;
  writer.PutText(batch.options.target.triple);
  for (const codegen::Unit* unit : batch.units) {
    const bool named = with_names && unit->is_function;
    writer.PutText(unit->bytes);
    writer.PutText(named ? absl::string_view(batch.symbols[unit->symbols.front()].name) : "");
    writer.Put<uint16_t>(unit->is_function).Put<uint16_t>(unit->is_direct);
    writer.Put(unit->instructions).Put(unit->fingerprint);
  }
  return writer.Finish();
}

absl::StatusOr<ReceivedUnits> DecodeUnits(absl::string_view bytes) {
  RecordReader reader(bytes);
  ReceivedUnits received{std::string(reader.GetText())};
  while (reader.HasMore()) {
    codegen::Unit& unit = received.units.emplace_back();
    unit.bytes = std::string(reader.GetText());
    unit.symbols = {static_cast<uint32_t>(received.symbols.size())};
    received.symbols.push_back({std::string(reader.GetText())});
    unit.is_function = reader.Get<uint16_t>() != 0;
    unit.is_direct = reader.Get<uint16_t>() != 0;
    unit.instructions = reader.Get<uint32_t>();
    unit.fingerprint = reader.Get<codegen::Fingerprint>();
  }
  if (!reader.ok()) return Malformed();
  return received;
}

codegen::Payload EncodeCompiled(const CompiledBatch& compiled, const Trace* trace) {
  RecordWriter head;
  head.Put<uint64_t>(compiled.stages.size());
  for (const driver::PassRun& stage : compiled.stages) {
    head.PutText(stage.name);
    head.Put(stage.wall_seconds).Put(stage.user_seconds).Put(stage.system_seconds);
  }
  const std::vector<Trace::Event> events = trace ? trace->Events() : std::vector<Trace::Event>();
  head.Put<uint64_t>(events.size());
  for (const Trace::Event& event : events) {
    head.PutText(event.name).Put(event.start).Put(event.end).Put(event.thread);
  }
  codegen::Payload payload;
  payload.Add(head.Finish());
  for (const CompiledUnit& unit : compiled.units) {
    RecordWriter record;
    record.Put<uint8_t>(unit.reused).Put<uint8_t>(unit.output != nullptr);
    if (unit.output != nullptr) record.Put(unit.output->size());
    payload.Add(record.Finish());
    if (unit.output != nullptr) payload.Add(unit.output);
  }
  return payload;
}

CompiledBatch DecodeCompiled(absl::string_view bytes, Trace* trace) {
  RecordReader reader(bytes);
  CompiledBatch compiled;
  for (auto left = reader.Get<uint64_t>(); left > 0; --left) {
    compiled.stages.push_back({std::string(reader.GetText()), reader.Get<double>(),
                               reader.Get<double>(), reader.Get<double>()});
  }
  for (auto left = reader.Get<uint64_t>(); left > 0; --left) {
    trace->Add({.name = std::string(reader.GetText()),
                .start = reader.Get<Trace::Clock::time_point>(),
                .end = reader.Get<Trace::Clock::time_point>(),
                .thread = reader.Get<std::thread::id>()});
  }
  while (reader.HasMore()) {
    CompiledUnit& unit = compiled.units.emplace_back();
    unit.reused = reader.Get<uint8_t>() != 0;
    if (reader.Get<uint8_t>() != 0)
      unit.output = std::make_shared<const std::string>(reader.GetText());
  }
  INGOT_CHECK(reader.ok(), "the daemon sends whole messages");
  return compiled;
}

std::string EncodeGenerated(absl::Span<const CompiledUnit> generated) {
  RecordWriter writer;
  for (const CompiledUnit& unit : generated) writer.PutText(*unit.output);
  return writer.Finish();
}

absl::StatusOr<std::vector<CompiledUnit>> DecodeGenerated(absl::string_view bytes, size_t count) {
  RecordReader reader(bytes);
  std::vector<CompiledUnit> generated(count);
  for (CompiledUnit& unit : generated) {
    unit.output = std::make_shared<const std::string>(reader.GetText());
  }
  if (!reader.ok() || reader.HasMore()) return Malformed();
  return generated;
}

std::string EncodeOutcome(const absl::StatusOr<v1::CompileResponse>& outcome) {
  if (!outcome.ok()) return EncodeError(outcome.status());
  const size_t size = outcome->ByteSizeLong();
  if (size > INT_MAX) return EncodeError(codegen::OverOutputLimit(INT_MAX));
  std::string bytes;
  bytes.reserve(size + kRoomForTail);
  outcome->AppendToString(&bytes);
  bytes += codegen::AsTail("");
  return bytes;
}

absl::StatusOr<std::string> DecodeOutcome(std::string bytes) {
  const std::optional<std::string> code = codegen::CutTail(bytes);
  if (!code) return Malformed();
  if (!code->empty()) return DecodeError(static_cast<absl::StatusCode>(code->front()), bytes);
  return bytes;
}

}  // namespace ingot::server
