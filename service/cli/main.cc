// ingot: finds the subcommand, and turns its result into an exit status.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <new>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pipeline/support/status_macros.h"
#include "service/cli/commands/commands.h"
#include "service/command/service_flags.h"

namespace ingot::client {
namespace {

struct Row {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

constexpr Row kCommands[] = {
    {"compile", "Compile a program to an object file", MakeCompileCommand},
    {"build", "Compile programs, and link them with the runtime", MakeBuildCommand},
    {"run", "Build a program and run it; arguments after -- go to it", MakeRunCommand},
    {"opt", "Print the IR after the passes, or convert it", MakeOptCommand},
    {"interp", "Run a program in the reference interpreter", MakeInterpCommand},
    {"view", "Draw a graph of a function, or of the calls", MakeViewCommand},
    {"prof", "Report the profiles that a program wrote", MakeProfCommand},
    {"cc", "Run a command of GCC, Clang or rustc through the cache", MakeCcCommand},
    {"flush", "Wait for the uploads that `ingot cc` has begun", MakeFlushCommand},
    {"stats", "Show hits, misses and local fallbacks", MakeStatsCommand},
    {"purge", "Drop one result, or all of a tenant's, from the cache", MakePurgeCommand},
    {"info", "List passes, pipelines, targets, limits and versions", MakeInfoCommand},
};

absl::Status Dispatch(std::vector<std::string> arguments) {
  const std::string name = arguments.empty() ? "" : arguments.front();
  const Row* row = std::ranges::find(kCommands, name, &Row::name);
  const bool known = row != std::end(kCommands);
  if (!known && !name.empty() && !absl::StartsWith(name, "-")) {
    return UsageError(absl::StrCat("unknown command '", name, "'; see ingot --help"));
  }

  Flags flags("ingot", "compile programs with Ingot, here or on a server", INGOT_VERSION);
  std::vector<std::unique_ptr<Command>> commands;
  for (const Row& each : kCommands) {
    // Declaring the flags of all of them would add a millisecond to every start.
    if (known && &each != row) continue;
    Flags own = flags.AddCommand(each.name, each.summary);
    commands.emplace_back(each.make())->Declare(own);
  }
  if (known) {
    const auto dashes = std::ranges::find(arguments, "--");
    if (dashes != arguments.end() &&
        commands.front()->TakeTrailingArguments({dashes + 1, arguments.end()})) {
      arguments.erase(dashes, arguments.end());
    }
    commands.front()->KeepArguments(arguments);
  }
  const std::string hint = absl::StrCat("; see ingot ", known ? name + " " : "", "--help");
  INGOT_ASSIGN_OR_RETURN(const bool goes_on, ParseFlags(flags, std::move(arguments), hint));
  if (!goes_on) return absl::OkStatus();
  return known ? commands.front()->Run() : UsageError("name a command; see ingot --help");
}

}  // namespace
}  // namespace ingot::client

int main(int argc, char** argv) {
  ingot::client::PrepareToCompile();
  std::set_new_handler([] {
    std::fputs("ingot: error: out of memory\n", stderr);
    _exit(1);
  });
  // Shutting gRPC down takes longer than a cache hit.
  _exit(ingot::client::Finish(ingot::client::Dispatch({argv + 1, argv + argc})));
}
