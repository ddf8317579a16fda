// A short run of the fuzz targets that is the same each time. scripts/fuzz makes the long ones.

#include <set>

#include <gtest/gtest.h>

#include "fuzz/targets.hpp"
#include "support/files.hpp"
#include "support/mutate.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;

TEST(Fuzz, EverySeedIsReadAndItsMutantsAreReadOrRefused) {
  const fs::path folder = SHEAF_SOURCE_DIR "/tests/fuzz/seeds";
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), std::ssize(fuzz_targets()));
  for (const FuzzTarget& target : fuzz_targets()) {
    const std::set<fs::path> seeds(fs::directory_iterator(folder / target.name), {});
    for (const fs::path& file : seeds) {
#ifndef SHEAF_ENABLE_NETCDF
      if (file.filename().string().starts_with("netcdf")) continue;
#endif
      const std::string seed = read_file(file);
      EXPECT_TRUE(target.run(seed)) << file;
      std::mt19937 random(1);
      std::string text = seed;
      for (int trial = 0; trial < 1000; ++trial) {
        text = mutate(text, random);
        bool read = false;
        ASSERT_NO_THROW(read = target.run(text)) << file << testing::PrintToString(text);
        if (!read || trial % 8 == 0) text = seed;  // otherwise the damage piles up
      }
    }
  }
}

}  // namespace
}  // namespace sheaf::test
