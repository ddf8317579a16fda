#include <cmath>

#include <gmock/gmock.h>

#include "run/checkpoint_file.hpp"
#include "support/files.hpp"

namespace sheaf::test {
namespace {

using testing::HasSubstr;

std::string stored() { return read_file(SHEAF_SOURCE_DIR "/tests/stored/checkpoint_1.checkpoint"); }

TEST(CheckpointFile, OpensAndWritesVersion1) {
  const run::CheckpointFile file = run::decode_checkpoint(stored());
  EXPECT_EQ(file.run, R"({"input":{"problem":"scan"}})");
  EXPECT_EQ(file.progress, "3 of 999 replicates");
  EXPECT_EQ(file.state, (run::CheckpointState{{"maxima", {0.1, 4.25, HUGE_VAL}}, {"none", {}}}));
  EXPECT_EQ(run::encode(file), stored());
}

TEST(CheckpointFile, RefusesEveryCutAndEveryChangedByte) {
  const std::string whole = stored();
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 2;
    EXPECT_THROW((void)run::decode_checkpoint(changed), std::runtime_error) << i;
    EXPECT_THROW((void)run::decode_checkpoint(whole.substr(0, i)), std::runtime_error) << i;
  }
  std::string later = whole;
  later[8] = 2;
  EXPECT_THAT(thrown_by([&] { return run::decode_checkpoint(later); }),
              HasSubstr("format version 2"));
}

}  // namespace
}  // namespace sheaf::test
