// The answers to a stored list of lookups, in the form that checkouts share.
#pragma once

#include <string>

#include "ingot/v1/launcher.pb.h"
#include "service/cache/key.h"
#include "service/launcher/checkout.h"
#include "service/launcher/observer.h"
#include "service/launcher/record_store.h"

namespace ingot::launcher {

// It sees a machine that stands still. The paths that it is given have their roots hidden. Not
// thread-safe.
//
// The bytes of a precompiled header differ from checkout to checkout, and with GCC from run to run.
// So `local` keeps what each was made from, and that is the answer while its sources are untouched.
class Answers {
 public:
  Answers(const Checkout& checkout, const FileDigests& digests, RecordStore& local)
      : checkout_(checkout), observer_(AT_FDCWD, &digests), local_(local) {}

  // What the observer sees, with the root in it.
  const Observation& Observe(const v1::Lookup& lookup);

  std::string To(const v1::Lookup& lookup);

  // Of all the answers, and of which paths name the same file.
  cache::Key DigestOf(const v1::LookupList& list);

  // Notes that the header at `path` was made from `origin`, with the lookups of `list`.
  void NoteOrigin(const std::string& path, const std::string& origin, const v1::LookupList& list);
  // Empty if that is unknown, or out of date.
  std::string OriginOf(const Observation& header);

 private:
  std::string Refine(const v1::Lookup& lookup, const Observation& seen);

  const Checkout& checkout_;
  Observer observer_;
  RecordStore& local_;
};

}  // namespace ingot::launcher
