// Turns the calls of a watched program into the questions that it asked and the files that it left.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "ingot/v1/launcher.pb.h"
#include "service/launcher/observer.h"
#include "service/launcher/watch/call.h"

namespace ingot::launcher {

// Not thread-safe.
class Trace {
 public:
  struct Question {
    v1::Lookup::Kind kind;
    std::string path;
    // From before the program got its own answer. It lives as long as the trace.
    const Observation* seen;
  };

  // `outputs` are the paths that the program may write.
  Trace(const FileDigests& digests, std::vector<std::string> outputs);

  // Before the call goes on.
  void Note(const Call& call);

  // After the program's end. An error is a refusal: no record could stand for the run.
  absl::Status Conclude();

  // The rest is for after Conclude. These are the questions about files, but for the program's own.
  const std::vector<Question>& questions() const { return questions_; }
  // Whether it wrote that one of `outputs`.
  bool Wrote(const std::string& output) const { return written_.contains(output); }
  const std::set<std::string>& variables() const { return variables_; }
  const std::set<std::string>& variables_of_plug_ins() const { return variables_of_plug_ins_; }
  bool plug_in_knows_place() const { return plug_in_knows_place_; }
  // Some program did not report which variables it read.
  bool hides_variables() const { return started_ > reporting_; }
  bool read_clock() const { return read_clock_; }
  // The programs that it ran, and the names that it tried in the folders of PATH.
  const std::set<std::string>& programs() const { return programs_; }
  const std::set<std::string>& sought() const { return sought_; }

 private:
  const Observation* Ask(v1::Lookup::Kind kind, const std::string& path);
  void AskForRealPath(const std::string& path);
  // Returns whether it may be run.
  bool AskToRun(const std::string& path);
  void NoteRead(const std::string& path);
  void NoteChange(const std::string& path);
  // `deed` follows "the compiler" in the refusal.
  void Doubt(const std::string& deed);
  bool IsOutput(const std::string& path) const;
  // Whether the program has changed that path, or made a folder above it.
  bool IsOwn(const std::string& path) const;
  absl::Status SortChanges();

  const std::vector<std::string> outputs_;
  const std::set<std::string, std::less<>> folders_of_path_;
  Observer observer_;
  absl::flat_hash_map<std::pair<int, std::string>, const Observation*> asked_;
  // Each path that is changed, in full, under its last name.
  absl::flat_hash_map<std::string, std::set<std::string>> own_;
  // Whether each changed path existed before.
  absl::flat_hash_map<std::string, bool> changed_;
  std::vector<Question> questions_;
  std::set<std::string> written_, variables_, variables_of_plug_ins_, programs_, sought_;
  int started_ = 0, reporting_ = 0;
  bool read_clock_ = false, plug_in_knows_place_ = false;
  absl::Status doubt_;
};

}  // namespace ingot::launcher
