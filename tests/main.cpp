#include <optional>

#include <gtest/gtest.h>

#include "run/runtime.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::optional<sheaf::run::Runtime> runtime;
  if (!GTEST_FLAG_GET(list_tests)) runtime.emplace(0);
  return RUN_ALL_TESTS();
}
