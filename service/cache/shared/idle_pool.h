// Keeps open connections between uses.
#pragma once

#include <memory>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace ingot::cache {

// It holds no more than were once in use at the same time. Thread-safe.
template <typename Connection>
class IdlePool {
 public:
  // Null if none is idle.
  std::unique_ptr<Connection> Take() {
    absl::MutexLock lock(&mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void Return(std::unique_ptr<Connection> connection) {
    absl::MutexLock lock(&mutex_);
    idle_.push_back(std::move(connection));
  }

 private:
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ingot::cache
