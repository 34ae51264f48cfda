// What the engine keeps in the cache, and under which keys: functions, replies and source records.
#include "absl/strings/str_cat.h"
#include "service/cache/memory_tier.h"
#include "service/engine/function_cache.h"
#include "service/engine/request_key.h"
#include "service/engine/source_records.h"
#include "tests/service/job/fake_compiler.h"
#include "tests/service/testing.h"

namespace ingot::server {
namespace {

using Code = absl::StatusCode;
using testing::ElementsAre;
using testing::IsEmpty;

class CachingTest : public testing::Test {
 protected:
  static std::vector<std::unique_ptr<cache::Tier>> MakeTiers() {
    std::vector<std::unique_ptr<cache::Tier>> tiers;
    tiers.push_back(cache::MakeMemoryTier(1 << 20));
    return tiers;
  }

  cache::TieredCache cache_{MakeTiers(), nullptr};
};

class FunctionCacheTest : public CachingTest {
 protected:
  // Compiles a function for each name, which is also its unit's bytes. The first one, two and three
  // letters stand for its operations, its operands and its layout.
  absl::StatusOr<CompiledBatch> Compile(const std::vector<std::string>& names) {
    std::vector<codegen::Unit> units;
    std::vector<codegen::Symbol> symbols;
    for (const std::string& name : names) {
      const auto hash = [&](size_t letters) {
        return std::hash<std::string>()(name.substr(0, letters)) + letters;
      };
      const auto index = static_cast<uint32_t>(symbols.size());
      symbols.push_back({name});
      units.push_back({.bytes = name,
                       .symbols = {index},
                       .is_function = true,
                       .instructions = static_cast<uint32_t>(name.size()),
                       .fingerprint = {hash(1), hash(2), hash(3)}});
    }
    UnitBatch batch{.options = options_, .symbols = symbols};
    for (const codegen::Unit& unit : units) batch.units.push_back(&unit);

    compiler_.units.clear();
    SerialExecutor executor;
    std::vector<v1::CompiledFunction> explanations;
    FunctionCache layer(scope_, compiler_, executor, &explanations);
    absl::StatusOr<CompiledBatch> compiled = layer.Compile(batch);
    reasons_.clear();
    for (const v1::CompiledFunction& function : explanations) {
      const std::string reason = v1::CompileReason_Name(function.reason());
      reasons_.push_back(
          absl::StrCat(function.name(), " ", reason.substr(sizeof "COMPILE_REASON")));
    }
    return compiled;
  }

  // The units that reach the code generator.
  std::vector<std::string> Missing(const std::vector<std::string>& names) {
    EXPECT_THAT(Compile(names), IsOk());
    return compiler_.units;
  }

  CacheScope scope_{.cache = &cache_, .tenant = "t", .generator = "g", .input_name = "input"};
  codegen::Options options_;
  FakeCompiler compiler_;
  std::vector<std::string> reasons_;
};

TEST_F(FunctionCacheTest, PassesOnWhatIsMissingAndEqualUnitsOnce) {
  ASSERT_THAT(Missing({"a", "b"}), ElementsAre("a", "b"));
  const std::vector<std::string> names = {"c", "b", "c", "d"};
  const CompiledBatch compiled = Compile(names).value();
  EXPECT_THAT(compiler_.units, ElementsAre("c", "d"));
  for (size_t i = 0; i < names.size(); ++i) {
    EXPECT_EQ(*compiled.units.at(i).output, EmptyObject() + names[i]);
    EXPECT_EQ(compiled.units[i].reused, names[i] == "b");
  }
  EXPECT_EQ(compiled.stages.at(0).name, "fake");
}

TEST_F(FunctionCacheTest, StoresEveryUnitOfALargeBatch) {
  std::vector<std::string> names(300);
  for (size_t i = 0; i < names.size(); ++i) names[i] = absl::StrCat(i);
  EXPECT_EQ(Missing(names), names);
  EXPECT_THAT(Missing(names), IsEmpty());
}

TEST_F(FunctionCacheTest, EntriesBelongToATenantAndAGeneratorButToNoInput) {
  Missing({"a"});
  scope_.input_name = "other";
  EXPECT_THAT(Missing({"a"}), IsEmpty());
  scope_.tenant = "other";
  EXPECT_THAT(Missing({"a"}), ElementsAre("a"));
  scope_.generator = "other";
  EXPECT_THAT(Missing({"a"}), ElementsAre("a"));
}

TEST_F(FunctionCacheTest, AMalformedObjectIsNeverStored) {
  for (const std::string& object : {std::string("junk"), EmptyObject(uint64_t{1} << 40)}) {
    compiler_.prefix = object;
    EXPECT_EQ(Compile({"a"}).status().code(), Code::kInternal);
    EXPECT_EQ(cache_.Tiers()[0].used_bytes, 0u);
  }
  compiler_.prefix = EmptyObject();
  EXPECT_THAT(Missing({"a"}), ElementsAre("a"));
}

TEST_F(FunctionCacheTest, TextIsStoredUncheckedAndUnexplained) {
  options_.emit = codegen::Emit::kAssembly;
  compiler_.prefix = "text";
  EXPECT_THAT(Missing({"a"}), ElementsAre("a"));
  EXPECT_THAT(reasons_, IsEmpty());
  EXPECT_THAT(Missing({"a"}), IsEmpty());
}

TEST_F(FunctionCacheTest, AFailedBatchStoresNothing) {
  compiler_.failure = absl::CancelledError();
  EXPECT_EQ(Compile({"a"}).status(), compiler_.failure);
  EXPECT_EQ(cache_.Tiers()[0].used_bytes, 0u);
}

TEST_F(FunctionCacheTest, ExplainsEachMissByTheLastCompile) {
  Missing({"abcd", "same"});
  EXPECT_THAT(reasons_, ElementsAre("abcd FIRST_COMPILE", "same FIRST_COMPILE"));
  Missing({"abcX", "abXX", "aXXX", "largest", "same"});
  EXPECT_THAT(reasons_,
              ElementsAre("largest BODY", "aXXX OPERANDS", "abXX LAYOUT", "abcX CONSTANTS"));
  options_.level = 0;
  Missing({"other"});
  EXPECT_THAT(reasons_, ElementsAre("other OPTIONS"));
  scope_.cache = nullptr;
  EXPECT_THAT(Missing({"same", "same"}), ElementsAre("same"));
  EXPECT_THAT(reasons_, ElementsAre("same NO_CACHE", "same NO_CACHE"));
}

TEST_F(CachingTest, SourceRecordsBelongToATenantAndNeedTheRightToWrite) {
  const std::string key = "key: '" + std::string(32, 'k') + "'";
  const auto keys = FromText<v1::SourceRecords>("records { " + key + " }");
  const auto records = FromText<v1::SourceRecords>("records { " + key + " value: 'v' }");
  EXPECT_THAT(PutSourceRecords(cache_, {.may_write_source_keys = false}, records),
              Fails(Code::kPermissionDenied, "may not write"));
  ASSERT_THAT(PutSourceRecords(cache_, {.tenant = "a"}, records), IsOk());
  EXPECT_EQ(GetSourceRecords(cache_, {.tenant = "a"}, keys)->records(0).value(), "v");
  EXPECT_EQ(GetSourceRecords(cache_, {.tenant = "b"}, keys)->records(0).value(), "");
  EXPECT_THAT(GetSourceRecords(cache_, {}, FromText<v1::SourceRecords>("records { key: 'short' }")),
              Fails(Code::kInvalidArgument, "32 bytes"));
}

TEST_F(CachingTest, AnAnswerAddsTheRecordsThatItsFirstLinksTo) {
  const std::string first(32, '1'), second(32, '2');
  const auto records = FromText<v1::SourceRecords>(
      absl::StrCat("records { key: '", first, "' value: 'a' links: '", second, "' } ",
                   "records { key: '", second, "' value: 'b' }"));
  ASSERT_THAT(PutSourceRecords(cache_, {}, records), IsOk());
  auto question = FromText<v1::SourceRecords>("records { key: '" + first + "' }");
  EXPECT_EQ(GetSourceRecords(cache_, {}, question)->records_size(), 1);
  question.set_follow_links(true);
  EXPECT_EQ(GetSourceRecords(cache_, {}, question)->records(1).value(), "b");
  EXPECT_EQ(GetSourceRecords(cache_, {.tenant = "other"}, question)->records_size(), 1);
  question.mutable_records(0)->add_links("short");
  EXPECT_THAT(PutSourceRecords(cache_, {}, question), Fails(Code::kInvalidArgument, "links"));
}

class RequestKeyTest : public testing::Test {
 protected:
  absl::StatusOr<KeyedRequest> Key(v1::CompileRequest message, const char* upload = nullptr) {
    Request request = Request::From(std::move(message));
    if (upload != nullptr) request.contents.at(0).emplace(upload);
    return KeyRequest(request, context_);
  }
  absl::StatusOr<KeyedRequest> Key(const std::string& text) {
    return Key(FromText<v1::CompileRequest>(text));
  }

  const std::string input_ = "inputs { name: 'a.ing' text: 'abc' } ";
  const NamedPipelines pipelines_;
  KeyContext context_{"tenant", "build", /*max_input_bytes=*/5, pipelines_};
};

TEST_F(RequestKeyTest, CoversWhatCanChangeTheReplyAndNothingElse) {
  const KeyedRequest plain = Key(input_).value();
  const KeyedRequest renamed = Key("inputs { name: 'b.ing' content: 'abc' }").value();
  EXPECT_EQ(renamed.key, plain.key);
  EXPECT_NE(renamed.flight_key, plain.flight_key);
  EXPECT_EQ(Key(input_ + "explain: true options { emit: EMIT_OBJECT }")->key, plain.key);

  EXPECT_NE(Key("inputs { name: 'a.ing' text: 'abd' }")->key, plain.key);
  EXPECT_NE(Key("inputs { name: 'a.ssa2' text: 'abc' }")->key, plain.key);
  EXPECT_NE(Key(input_ + "options { verify_each: true }")->key, plain.key);
  context_.tenant = "other";
  EXPECT_NE(Key(input_)->key, plain.key);
  context_.tenant = "tenant";
  context_.build_id = "other";
  EXPECT_NE(Key(input_)->key, plain.key);
}

TEST_F(RequestKeyTest, ADigestStandsForItsContent) {
  auto request = FromText<v1::CompileRequest>("inputs { name: 'a.ing' digest { size: 3 } }");
  request.mutable_inputs(0)->mutable_digest()->set_sha256(
      std::string(cache::Sha256("abc").bytes()));
  EXPECT_EQ(Key(request)->key, Key(input_)->key);
  EXPECT_FALSE(Key(request)->has_inputs);
  EXPECT_TRUE(Key(request, "abc")->has_inputs);
  EXPECT_THAT(Key(request, "abd"), Fails(Code::kInvalidArgument, "does not match its digest"));
}

TEST_F(RequestKeyTest, AReplyThatTellsOfItsOwnRunIsNotCached) {
  EXPECT_TRUE(Key(input_)->cacheable);
  EXPECT_FALSE(Key(input_ + "no_cache: true")->cacheable);
  EXPECT_FALSE(Key(input_ + "options { inspection { trace: true } }")->cacheable);
}

TEST_F(RequestKeyTest, IsTakenApartOnlyOnRequest) {
  EXPECT_THAT(Key(input_)->parts, IsEmpty());
  const std::vector<v1::KeyPart> parts = Key(input_ + "explain: true")->parts;
  EXPECT_EQ(parts.at(0).value(), "tenant");
  EXPECT_EQ(parts.at(2).value(), "FORMAT_TEXT " + cache::Sha256("abc").Hex());
}

TEST_F(RequestKeyTest, WrongRequestsAreRefused) {
  EXPECT_THAT(Key(""), Fails(Code::kInvalidArgument, "1 to 1024 inputs"));
  EXPECT_THAT(Key("inputs { name: 'a.ing' }"), Fails(Code::kInvalidArgument, "has no content"));
  EXPECT_THAT(Key("inputs { text: '' }"), Fails(Code::kInvalidArgument, "unknown input format"));
  EXPECT_THAT(Key("inputs { digest { sha256: 'x' } }"), Fails(Code::kInvalidArgument, "32 bytes"));
  EXPECT_THAT(Key(input_ + input_), Fails(Code::kResourceExhausted, "limit of 5 B"));

  auto newer = FromText<v1::CompileRequest>(input_);
  ASSERT_TRUE(newer.mutable_options()->ParseFromString("\xf8\x07\x01"));  // Field 127 is 1.
  EXPECT_THAT(Key(newer), Fails(Code::kUnimplemented, "too old to know"));
}

}  // namespace
}  // namespace ingot::server
