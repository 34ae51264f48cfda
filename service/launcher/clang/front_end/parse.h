// Runs Clang's front end, from a source to the module that its back end would get.
#pragma once

#include "absl/status/statusor.h"
#include "ingot/v1/launcher.pb.h"
#include "service/launcher/clang/driver.h"
#include "service/launcher/findings.h"

namespace ingot::launcher {

// Sets the reply's bitcode and its dependency file. Warnings go to standard error, and an error is
// a refusal. Nothing is freed: the process ends sooner without.
absl::Status Parse(const v1::FrontEndRequest& request, const ClangJob& job, Findings& findings,
                   v1::FrontEndReply& reply);

}  // namespace ingot::launcher
