#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "pipeline/support/files.h"
#include "service/launcher/agent/relay.h"
#include "service/launcher/file_digests.h"
#include "service/launcher/shelf.h"

namespace ingot::launcher {
namespace {

class FolderTest : public testing::Test {
 protected:
  const TemporaryFolder folder_ = TemporaryFolder::Create().value();
};

class FileDigestsTest : public FolderTest {
 protected:
  FileDigestsTest() { Edit(); }
  ~FileDigestsTest() override { close(file_); }

  // Keeps the size and the time of modification.
  void Edit() {
    const timespec times[] = {{1, 0}, {1, 0}};
    ASSERT_EQ(pwrite(file_, "x", 1, 0), 1);
    futimens(file_, times);
    fstat(file_, &status_);
  }
  absl::Time Changed() const { return absl::TimeFromTimespec(status_.st_ctim); }

  // This file system is one whose times can be trusted, wherever the test runs.
  const int file_ = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
  struct stat status_;
  const FileDigests digests_{folder_.path()};
  const cache::Key digest_ = cache::Sha256("x");
};

TEST_F(FileDigestsTest, AreSharedUntilTheFileChanges) {
  digests_.Keep(file_, status_, Changed() + absl::Minutes(1), digest_);
  EXPECT_EQ(FileDigests(folder_.path()).Find(status_), digest_);
  for (const absl::Time before = Changed(); Changed() == before;) Edit();
  EXPECT_EQ(digests_.Find(status_), std::nullopt);
}

TEST_F(FileDigestsTest, AreNotKeptWhileAnEditCouldFallInTheSameTick) {
  digests_.Keep(file_, status_, Changed() + absl::Milliseconds(10), digest_);
  EXPECT_EQ(digests_.Find(status_), std::nullopt);
}

TEST_F(FileDigestsTest, ADamagedSlotIsEmpty) {
  digests_.Keep(file_, status_, Changed() + absl::Minutes(1), digest_);
  const std::string path = folder_.path() + "/digests-v1";
  std::string table = ReadFile(path).value();
  table[table.rfind(std::string(digest_.bytes()))] ^= 1;
  ASSERT_TRUE(WriteFileAtomically(path, table).ok());
  EXPECT_EQ(FileDigests(folder_.path()).Find(status_), std::nullopt);
}

TEST_F(FolderTest, AShelfGivesBackContentOfAnySize) {
  LocalStore store(folder_.path(), 1 << 30);
  const cache::Key command = cache::Sha256("command");
  for (const size_t size : {0, 5, 2000 << 10, 21 << 20}) {
    const std::string content(size, 'c');
    const cache::Key key = cache::Sha256(absl::StrCat(size));
    Parcel parcel{.list = "list"};
    parcel.name.set_key(std::string(key.bytes()));
    parcel.name.set_content_key(std::string(cache::Sha256(content).bytes()));
    parcel.result.add_files()->set_size(size);
    parcel.Pack(content);
    Shelf(store, command).Put(parcel);
    EXPECT_TRUE(Shelf(store, command).Take(key).value().Unpack() == content);
    parcel.result.add_files()->set_size(1);
    EXPECT_FALSE(parcel.Unpack().has_value());
  }
  EXPECT_EQ(Shelf(store, command).manifest().lists_size(), 1);
  EXPECT_EQ(Shelf(store, command).manifest().results_size(), 4);
}

// Answers nothing until it is woken.
class SleepingServer final : public client::Compiler {
 public:
  absl::StatusOr<v1::CompileResponse> Compile(v1::CompileRequest,
                                              const client::ProgressCallback&) override {
    return absl::UnimplementedError("");
  }
  absl::StatusOr<v1::GetInfoResponse> GetInfo() override { return absl::UnimplementedError(""); }
  absl::StatusOr<v1::Stats> GetStats() override { return absl::UnimplementedError(""); }
  absl::StatusOr<v1::SourceRecords> GetSourceRecords(absl::string_view,
                                                     const v1::SourceRecords& keys) override {
    ++lookups;
    woken.WaitForNotification();
    return keys;
  }
  absl::Status PutSourceRecords(absl::string_view, const v1::SourceRecords& records) override {
    woken.WaitForNotification();
    EXPECT_LE(records.records_size(), 64);
    stored += records.records_size();
    return absl::OkStatus();
  }

  absl::Notification woken;
  std::atomic<int> lookups = 0, stored = 0;
};

class RelayTest : public testing::Test {
 protected:
  absl::StatusCode Answer(const v1::AgentRequest& request) {
    return static_cast<absl::StatusCode>(relay_->Answer(request).code());
  }

  SleepingServer* const server_ = new SleepingServer;
  const std::shared_ptr<Relay> relay_ =
      std::make_shared<Relay>(std::unique_ptr<client::Compiler>(server_),
                              RelayOptions{.patience = absl::Milliseconds(200)});
};

TEST_F(RelayTest, ASilentServerIsAskedSeldomUntilItAnswers) {
  v1::AgentRequest lookup;
  lookup.mutable_get();
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(Answer(lookup), absl::StatusCode::kUnavailable);
  EXPECT_LT(server_->lookups, 20);
  server_->woken.Notify();
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  while (Answer(lookup) != absl::StatusCode::kOk) ASSERT_LT(absl::Now(), deadline);
}

TEST_F(RelayTest, OnlyAFlushWaitsForAnUpload) {
  v1::AgentRequest request;
  for (int i = 0; i < 100; ++i) request.mutable_put()->add_records();
  EXPECT_EQ(Answer(request), absl::StatusCode::kOk);
  EXPECT_TRUE(relay_->HasUploads());
  server_->woken.Notify();
  request.set_flush(true);
  EXPECT_EQ(Answer(request), absl::StatusCode::kOk);
  EXPECT_EQ(server_->stored, 100);
}

}  // namespace
}  // namespace ingot::launcher
