#pragma once

#include <random>
#include <string>

namespace sheaf::test {

/// A few random edits of the kinds that break parsers.
std::string mutate(std::string text, std::mt19937& random);

}  // namespace sheaf::test
