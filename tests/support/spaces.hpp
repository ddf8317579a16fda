#pragma once

#include <gtest/gtest.h>

#include "sheaf/solvers/space.hpp"

namespace sheaf::test {

using OnEachSpace = testing::TestWithParam<Space>;

}  // namespace sheaf::test

/// Declares a suite whose tests run once in each space of the build.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name being declared
#define SHEAF_SUITE_ON_EACH_SPACE(Suite)                                            \
  using Suite = sheaf::test::OnEachSpace;                                           \
  INSTANTIATE_TEST_SUITE_P(Spaces, Suite, testing::ValuesIn(sheaf::built_spaces()), \
                           [](const auto& space) { return to_string(space.param); })
// NOLINTEND(bugprone-macro-parentheses)

/// A test in a file that is compiled once per space.
#define SHEAF_SPACE_TEST(Suite, Name) SHEAF_SPACE_TEST_IN(Suite, SHEAF_SPACE, Name)
#define SHEAF_SPACE_TEST_IN(Suite, Space, Name) SHEAF_SPACE_TEST_NAMED(Suite, Space, Name)
#define SHEAF_SPACE_TEST_NAMED(Suite, Space, Name) TEST(Suite##On##Space, Name)
