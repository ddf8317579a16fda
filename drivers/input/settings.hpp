#pragma once

// What may follow `--set`, for shell completion.

#include <string>
#include <vector>

#include "input/document.hpp"
#include "input/key.hpp"

namespace sheaf::input {

struct Offer {
  std::string text;
  std::string help;
};

/// What may replace the last step of a dotted path: "solver." to go on, "solver.method=" to end.
/// The positions in lists and the names in maps are those that `document` has.
std::vector<Offer> next_steps(const Key& root, const Document& document, const std::string& path);

struct ValueOffers {
  std::vector<Offer> words;
  bool path = false;  ///< The key takes a path.
};

ValueOffers values_of(const Key& root, const std::string& path);

}  // namespace sheaf::input
