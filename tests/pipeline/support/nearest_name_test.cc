#include "pipeline/support/nearest_name.h"

#include <gtest/gtest.h>

#include <initializer_list>

namespace ingot {
namespace {

NearestName Among(absl::string_view wrong, std::initializer_list<absl::string_view> known) {
  NearestName search(wrong);
  for (const absl::string_view name : known) search.Consider(name);
  return search;
}

TEST(NearestName, SwappedLettersAreOneSlip) {
  EXPECT_EQ(Among("mian", {"moon", "main"}).Hint("@"), "; did you mean @main?");
}

TEST(NearestName, ATieDoesNotDependOnTheOrder) {
  EXPECT_EQ(Among("cat", {"car", "bat"}).nearest(), "bat");
  EXPECT_EQ(Among("cat", {"bat", "car"}).nearest(), "bat");
}

TEST(NearestName, AFarNameIsNoHint) {
  EXPECT_EQ(Among("x", {"y"}).Hint(), "");
  EXPECT_EQ(Among("record", {"return"}).Hint(), "");
  EXPECT_EQ(Among("record", {}).Hint(), "");
}

TEST(NearestName, AHintHoldsNoControlCharacter) {
  EXPECT_EQ(Among("first", {"fir\nst"}).Hint(), "; did you mean fir\\nst?");
}

}  // namespace
}  // namespace ingot
