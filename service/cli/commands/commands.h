// The subcommands of `ingot`. Each is defined in NAME_command.cc.
#pragma once

#include <memory>

#include "service/command/command.h"

namespace ingot::client {

std::unique_ptr<Command> MakeBuildCommand();
std::unique_ptr<Command> MakeCcCommand();
std::unique_ptr<Command> MakeCompileCommand();
std::unique_ptr<Command> MakeFlushCommand();
std::unique_ptr<Command> MakeInfoCommand();
std::unique_ptr<Command> MakeInterpCommand();
std::unique_ptr<Command> MakeOptCommand();
std::unique_ptr<Command> MakeProfCommand();
std::unique_ptr<Command> MakePurgeCommand();
std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeStatsCommand();
std::unique_ptr<Command> MakeViewCommand();

}  // namespace ingot::client
