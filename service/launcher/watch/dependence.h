// What a watched run depends on, by the rules that hold for any program.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "service/launcher/findings.h"
#include "service/launcher/source_cache.h"
#include "service/launcher/watch/trace.h"

namespace ingot::launcher {

// A toolchain's own rules drop, add and refine lookups here, and add to the findings.
class Dependence {
 public:
  // `matters` can leave out a question that the result does not depend on.
  using Filter = absl::FunctionRef<bool(const Trace::Question&)>;

  // `has_messages` says whether the run printed any. `knows_scripts` says that its scripts depend
  // on nothing but files.
  Dependence(const Trace& trace, const Checkout& checkout, bool has_messages, Filter matters,
             bool knows_scripts = false);

  Findings& findings() { return findings_; }
  const Checkout& checkout() const { return findings_.checkout(); }

  // One that is already there stays as it is.
  v1::Lookup& Add(v1::Lookup::Kind kind, const std::string& path = "");
  // A value that names the root ties the result, unless the variable only leads to files.
  void AddVariable(const std::string& name, bool only_leads_to_files = false);
  // Those that the run read. For a script, or a program that does not report them, that is all.
  void AddVariablesThatWereRead(absl::FunctionRef<bool(const std::string&)> only_leads_to_files);
  void AddAllVariables();

  // Calls `visit` with each file that was read and is no program, library or archive. It may change
  // the lookup's kind. `text` has only the start of a file that is very large.
  using Visitor = absl::FunctionRef<void(v1::Lookup& lookup, const std::string& text)>;
  void ForEachInput(Visitor visit);

  // The run is of a script, which may do anything with a path, or with the kind of CPU.
  bool RunsScript() const;

  Evidence Conclude() &&;

 private:
  void Take(const Trace::Question& question);
  // Notes how a fixed path can lead into the checkout. Returns whether the question is still
  // needed.
  bool CheckFixedPath(const Trace::Question& question);
  std::string FirstMissingPart(const std::string& path);

  const Trace& trace_;
  const bool has_messages_;
  Findings findings_;
  Observer observer_;
  std::map<std::pair<std::string, v1::Lookup::Kind>, v1::Lookup> lookups_;
};

}  // namespace ingot::launcher
