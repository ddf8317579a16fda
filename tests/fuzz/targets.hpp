#pragma once

// Each target gives any bytes to a parser. A refusal is fine. Any other exception is a finding, and
// so is a result that breaks the promises of its type.

#include <span>
#include <string_view>

namespace sheaf::test {

struct FuzzTarget {
  std::string_view name;          ///< Also that of its folder under seeds/.
  bool (*run)(std::string_view);  ///< Returns whether the input was accepted.
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace sheaf::test
