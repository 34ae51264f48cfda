// ingot-front-end: runs Clang's driver and front end for `ingot cc`, on the client. Its argument is
// the descriptor of a file, from which it reads a FrontEndRequest, and to which it appends a
// FrontEndReply. It writes no other file and prints nothing, so the launcher can still leave the
// whole compile to Clang.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "clang/Basic/Stack.h"
#include "clang/Driver/Driver.h"
#include "ingot/v1/launcher.pb.h"
#include "llvm/Support/raw_ostream.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/clang/driver.h"
#include "service/launcher/clang/front_end/machine_watch.h"
#include "service/launcher/clang/front_end/parse.h"
#include "service/launcher/findings.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

constexpr const char* kLanguages[] = {"c", "c++", "cpp-output", "c++-cpp-output"};

// A path in one of these is only looked up, written, listed as a dependency or mapped, or is
// checked by the source watcher. One in any other argument, such as -D, may be code.
constexpr absl::string_view kPathOptions[] = {"",  // The source.
                                              "-I",
                                              "-iquote",
                                              "-isystem",
                                              "-idirafter",
                                              "-isysroot",
                                              "-internal-isystem",
                                              "-internal-externc-isystem",
                                              "--embed-dir=",
                                              "-o",
                                              "-dependency-file",
                                              "-MT",
                                              "-split-dwarf-output",
                                              "-fdebug-compilation-dir=",
                                              "-fcoverage-compilation-dir=",
                                              "-fdebug-prefix-map=",
                                              "-fmacro-prefix-map=",
                                              "-fcoverage-prefix-map="};

// Takes what is written to a standard stream from now on.
class Capture {
 public:
  explicit Capture(int stream) { dup2(file_, stream); }

  std::string Text() const {
    std::string text(lseek(file_, 0, SEEK_END), '\0');
    text.resize(std::max<ssize_t>(0, pread(file_, text.data(), text.size(), 0)));
    return text;
  }

 private:
  const int file_ = memfd_create("capture", MFD_CLOEXEC);
};

// The launcher expands response files itself, for the source key. Clang's own reading must agree.
absl::StatusOr<std::vector<std::string>> ExpandCommand(const v1::FrontEndRequest& request,
                                                       const Checkout& checkout) {
  llvm::SmallVector<const char*> words;
  for (const std::string& word : request.command()) words.push_back(word.c_str());
  llvm::BumpPtrAllocator allocator;
  const bool failed = llvm::errorToBool(
      clang::driver::expandResponseFiles(words, /*ClangCLMode=*/false, allocator));
  std::vector<std::string> command;
  for (const std::string& word : request.keyed_command()) command.push_back(checkout.Restore(word));
  if (failed || !llvm::equal(words, command)) {
    return Refuse(v1::REFUSAL_NOT_UNDERSTOOD, "Clang reads a response file in another way");
  }
  return command;
}

absl::Status CheckJob(const ClangJob& job, MachineWatch& machine) {
  if (!llvm::is_contained(kLanguages, job.sorted.language)) {
    return Refuse(v1::REFUSAL_UNSUPPORTED_LANGUAGE, job.sorted.language);
  }
  if (job.sorted.input == "-") return Refuse(v1::REFUSAL_SPECIAL_FILE, "standard input");
  if (job.uses_host_cpu && machine.Ask(v1::Lookup::KIND_HOST_CPU, "").error != 0) {
    return Refuse(v1::REFUSAL_NOT_UNDERSTOOD, "this machine's CPU is unknown");
  }
  return absl::OkStatus();
}

void CheckValue(const std::string& option, absl::string_view value, const Checkout& stand_in,
                Findings& findings) {
  const bool is_map = absl::EndsWith(option, "-prefix-map=");
  const absl::string_view path = is_map ? value.substr(0, value.find('=')) : value;
  const bool moves = stand_in.Holds(path) && std::ranges::count(kPathOptions, option) > 0;
  const std::string rest =
      moves ? absl::StrCat(stand_in.HidePath(path), value.substr(path.size())) : std::string(value);
  // A dependency file has its targets as they are given, so the root may stand anywhere in them.
  const bool carries_root = stand_in.IsMentionedIn(rest) && option != "-MT";
  if (carries_root || findings.checkout().IsMentionedIn(value)) {
    findings.Tie("the argument " + option);
  } else if (!moves) {
    is_map ? findings.KeepFixedPath(path) : findings.NoteFixedPath(path);
  }
}

// Runs the driver once more, as if the checkout were at another root. Where the real root still
// shows, it came from a config file, a variable or the compiler's own place, and is fixed. `job` is
// from the real run. The driver prints its warnings again.
void CheckDriverAtAnotherRoot(const v1::FrontEndRequest& request, const ClangJob& job,
                              MachineWatch& machine, Findings& findings) {
  const Checkout& real = findings.checkout();
  const Checkout stand_in = real.StandIn();
  std::vector<std::string> command;
  for (const std::string& word : request.keyed_command()) command.push_back(stand_in.Restore(word));
  setenv("PWD", stand_in.Restore(real.HidePath(request.folder())).c_str(), /*replace=*/1);

  absl::StatusOr<ClangJob> moved;
  findings.NoteFixedPath(
      machine.WithStandIn(real, stand_in, [&] { moved = PlanJob(request.program(), command); }));

  const auto is_same_but_for_root = [&](const std::string& there, const std::string& here) {
    return real.Restore(stand_in.HideWord(there)) == here;
  };
  if (!moved.ok() || !std::ranges::equal(moved->arguments, job.arguments, is_same_but_for_root)) {
    return findings.Tie("the driver, which does something else at another root");
  }
  for (const auto& [option, value] : moved->sorted.values) {
    CheckValue(option, value, stand_in, findings);
  }
}

void DescribeJob(const codegen::SortedArguments& sorted, v1::FrontEndReply& reply) {
  v1::FrontEndResult& result = *reply.mutable_result();
  result.set_clang_version(codegen::ClangVersion());
  result.mutable_back_end_arguments()->Add(sorted.back_end.begin(), sorted.back_end.end());
  reply.mutable_outputs()->set_object(sorted.output);
  reply.mutable_outputs()->set_dependencies(sorted.dependency_file);
  reply.mutable_outputs()->set_split_dwarf(sorted.split_dwarf_output);
}

absl::StatusOr<v1::FrontEndReply> Run(const v1::FrontEndRequest& request, MachineWatch& machine) {
  const Capture output(STDOUT_FILENO), warnings(STDERR_FILENO);
  // Clang comes to the same folder either way, but would look up a stale $PWD first.
  setenv("PWD", request.folder().c_str(), /*replace=*/1);
  Findings findings{Checkout({request.root().begin(), request.root().end()})};
  INGOT_ASSIGN_OR_RETURN(const std::vector<std::string> command,
                         ExpandCommand(request, findings.checkout()));
  INGOT_RETURN_IF_ERROR(machine.Start());
  INGOT_ASSIGN_OR_RETURN(const ClangJob job, PlanJob(request.program(), command));
  INGOT_RETURN_IF_ERROR(CheckJob(job, machine));

  v1::FrontEndReply reply;
  DescribeJob(job.sorted, reply);
  INGOT_RETURN_IF_ERROR(Parse(request, job, findings, reply));
  llvm::outs().flush();
  if (!output.Text().empty()) {
    return Refuse(v1::REFUSAL_UNSUPPORTED_FLAG, "Clang writes to standard output");
  }
  reply.mutable_result()->set_warnings(warnings.Text());
  if (!reply.result().warnings().empty()) {
    machine.Ask(v1::Lookup::KIND_TERMINAL, "");
    findings.TieIfRootIn(reply.result().warnings(), "a warning");
  }

  if (!request.root().empty() && !findings.is_tied()) {
    CheckDriverAtAnotherRoot(request, job, machine, findings);
  }
  *reply.mutable_lookups() = machine.Lookups();
  findings.AddFixedPathsTo(*reply.mutable_lookups());
  reply.set_tie_to_root(findings.tie());
  reply.set_unrepeatable(findings.unrepeatable());
  return reply;
}

[[noreturn]] void Reply(absl::StatusOr<v1::FrontEndReply> reply, int output) {
  if (const absl::Status status = reply.status(); !status.ok()) {
    reply.emplace().set_refusal(RefusalOf(status));
    reply->set_refusal_detail(std::string(status.message()));
  }
  _exit(reply->SerializeToFileDescriptor(output) ? 0 : 1);
}

}  // namespace
}  // namespace ingot::launcher

int main(int argc, char** argv) {
  namespace launcher = ingot::launcher;
  clang::noteBottomOfStack();
  int channel = -1;
  ingot::v1::FrontEndRequest request;
  if (argc != 2 || !absl::SimpleAtoi(argv[1], &channel) ||
      !request.ParseFromFileDescriptor(channel) || request.command().empty()) {
    std::fputs("ingot-front-end is started by ingot cc, not by hand\n", stderr);
    return 2;
  }
  launcher::MachineWatch machine(
      [channel](const absl::Status& refusal) { launcher::Reply(refusal, channel); });
  launcher::Reply(launcher::Run(request, machine), channel);
}
