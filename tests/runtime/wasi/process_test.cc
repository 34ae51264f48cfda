// Arguments, variables, grants, clocks and the other calls that concern the whole process.
#include <cstdlib>

#include "ingot/runtime.h"
#include "tests/runtime/wasi/fixture.h"

// These stand in for the rest of the runtime, for all the tests of this folder.
int ingot_argument_count() { return 3; }
char** ingot_arguments() {
  static char program[] = "program", empty[] = "", words[] = "two words";
  static char* arguments[] = {program, empty, words, nullptr};
  return arguments;
}
void ingot_fail(const char*, ...) { abort(); }

namespace wasi_test {
namespace {

using Texts = std::vector<std::string>;

class ProcessTest : public WasiTest {
 protected:
  Texts Fetch(decltype(ingot_wasi_args_sizes_get) get_sizes, decltype(ingot_wasi_args_get) get) {
    const uint32_t bytes_at = Reserve(sizeof(uint32_t));
    EXPECT_EQ(get_sizes(memory(), result_at_, bytes_at), WASI_OK);
    const uint32_t pointers_at = Reserve(Result() * sizeof(uint32_t));
    const uint32_t texts_at = kMemoryBytes - Load<uint32_t>(bytes_at);
    EXPECT_EQ(get(memory(), pointers_at, texts_at + 1), WASI_EFAULT);
    EXPECT_EQ(get(memory(), pointers_at, texts_at), WASI_OK);
    Texts texts;
    for (uint32_t index = 0; index < Result(); ++index) {
      texts.emplace_back(Bytes(Load<uint32_t>(pointers_at + index * sizeof(uint32_t))));
    }
    return texts;
  }

  Texts Variables() { return Fetch(ingot_wasi_environ_sizes_get, ingot_wasi_environ_get); }

  std::string GrantedName(uint32_t fd) {
    EXPECT_EQ(ingot_wasi_fd_prestat_get(memory(), fd, result_at_), WASI_OK);
    const uint32_t length = Load<WasiGrant>(result_at_).name_length;
    const uint32_t at = Reserve(length);
    EXPECT_EQ(ingot_wasi_fd_prestat_dir_name(memory(), fd, at, length - 1), WASI_ENAMETOOLONG);
    EXPECT_EQ(ingot_wasi_fd_prestat_dir_name(memory(), fd, at, length), WASI_OK);
    return Text(at, length);
  }
};

TEST_F(ProcessTest, ErrorsHaveTheNumbersOfWasi) {
  EXPECT_EQ(ingot_translate_errno(E2BIG), 1u);
  EXPECT_EQ(ingot_translate_errno(ENOENT), 44u);
  EXPECT_EQ(ingot_translate_errno(EXDEV), 75u);
  EXPECT_EQ(WASI_ENOTCAPABLE, 76);
  EXPECT_EQ(ingot_translate_errno(ENOMEDIUM), WASI_EIO);
}

TEST_F(ProcessTest, GivesTheArguments) {
  EXPECT_EQ(Fetch(ingot_wasi_args_sizes_get, ingot_wasi_args_get),
            (Texts{"program", "", "two words"}));
}

TEST_F(ProcessTest, GivesOnlyGrantedVariablesAndTheLastGrantHolds) {
  setenv("INGOT_WASI_TEST", "own", 1);
  EXPECT_EQ(Variables(), Texts{});
  for (const char* grant : {"A=1", "AB=x=y", "A=", "INGOT_WASI_TEST"}) {
    ingot_wasi_grant_variable(grant);
  }
  EXPECT_EQ(Variables(), (Texts{"AB=x=y", "A=", "INGOT_WASI_TEST=own"}));
  unsetenv("INGOT_WASI_TEST");
  ingot_wasi_grant_variable("INGOT_WASI_TEST");
  EXPECT_EQ(Variables(), (Texts{"AB=x=y", "A="}));
}

TEST_F(ProcessTest, NoFolderIsGrantedAtFirst) {
  ingot_forget_descriptors();
  EXPECT_EQ(ingot_wasi_fd_prestat_get(memory(), kRoot, result_at_), WASI_EBADF);
  EXPECT_EQ(TryOpen("."), WASI_EBADF);
}

TEST_F(ProcessTest, GrantedFoldersFollowEachOther) {
  fs::create_directory(top_ / "a::b");
  MakeFile(top_ / "file");
  EXPECT_EQ(ingot_wasi_grant_folder((top_ / "missing").c_str()), ENOENT);
  EXPECT_EQ(ingot_wasi_grant_folder((top_ / "file").c_str()), ENOTDIR);
  EXPECT_EQ(ingot_wasi_grant_folder((top_ / "outside::").c_str()), EINVAL);
  ASSERT_EQ(ingot_wasi_grant_folder(outside_.c_str()), 0);
  ASSERT_EQ(ingot_wasi_grant_folder((top_ / "a::b::data").c_str()), 0);
  EXPECT_EQ(GrantedName(3), "/");
  EXPECT_EQ(GrantedName(4), outside_.string());
  EXPECT_EQ(GrantedName(5), "data");
  EXPECT_EQ(ingot_wasi_fd_prestat_get(memory(), Open("."), result_at_), WASI_EBADF);
}

TEST_F(ProcessTest, ReadsEveryClock) {
  for (uint32_t clock = 0; clock < kClockCount; ++clock) {
    ASSERT_EQ(ingot_wasi_clock_res_get(memory(), clock, result_at_), WASI_OK);
    EXPECT_GT(Load<uint64_t>(result_at_), 0u);
    ASSERT_EQ(ingot_wasi_clock_time_get(memory(), clock, 0, result_at_), WASI_OK);
    EXPECT_GT(Load<uint64_t>(result_at_), 0u);
  }
  ASSERT_EQ(ingot_wasi_clock_time_get(memory(), kClockRealtime, 0, result_at_), WASI_OK);
  EXPECT_NEAR(Load<uint64_t>(result_at_) / 1e9, time(nullptr), 60);
  EXPECT_EQ(ingot_wasi_clock_time_get(memory(), kClockCount, 0, result_at_), WASI_EINVAL);
  EXPECT_EQ(ingot_wasi_clock_res_get(memory(), kClockCount, result_at_), WASI_EINVAL);
}

TEST_F(ProcessTest, RandomBytesFillExactlyTheBufferDespiteSignals) {
  constexpr uint32_t kLength = 3 << 20;
  const uint32_t at = Reserve(kLength);
  const Interruptions interruptions;
  ASSERT_EQ(ingot_wasi_random_get(memory(), at, kLength), WASI_OK);
  EXPECT_NE(Load<uint64_t>(at + kLength - sizeof(uint64_t)), 0u);
  EXPECT_EQ(Load<uint64_t>(at + kLength), 0u);
}

TEST_F(ProcessTest, ExitsAndYieldsButRaisesNoSignal) {
  EXPECT_EXIT(ingot_wasi_proc_exit(memory(), 33), testing::ExitedWithCode(33), "");
  EXPECT_EQ(ingot_wasi_sched_yield(memory()), WASI_OK);
  EXPECT_EQ(ingot_wasi_proc_raise(memory(), 0), WASI_ENOTSUP);
}

}  // namespace
}  // namespace wasi_test
