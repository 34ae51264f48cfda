// What the fuzzers demand of every module that is accepted.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "pipeline/formats/formats.h"

namespace ingot::fuzz {

[[noreturn]] inline void Fail(absl::string_view problem, absl::string_view text) {
  std::fprintf(stderr, "%s\n%s\n", std::string(problem).c_str(), std::string(text).c_str());
  std::abort();
}

inline void RequireRoundTrips(const ir::Module& module) {
  using formats::Format;
  const std::string text = formats::WriteText(module);
  const auto from_text = formats::ReadModule(Format::kText, "written", text);
  if (!from_text.ok()) Fail(from_text.status().message(), text);
  if (formats::WriteText(*from_text) != text) Fail("the text changes when it is read", text);
  const auto from_bytes =
      formats::ReadModule(Format::kProtobuf, "written", formats::WriteProtobuf(module));
  if (!from_bytes.ok()) Fail(from_bytes.status().message(), text);
}

}  // namespace ingot::fuzz
