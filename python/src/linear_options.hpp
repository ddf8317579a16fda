#pragma once

// The options that the classes of sheaf.linalg share.

#include <fmt/format.h>

#include "arrays.hpp"
#include "problems/linear/linear.hpp"
#include "session.hpp"

namespace sheaf::python {

using Word = std::optional<std::string>;

/// What is None keeps the library's default.
struct Options {
  std::string space;
  Word method, preconditioner, storage, reorder;
  std::optional<double> tolerance;
  std::optional<int> max_iterations;
  Ranks ranks;
  Word precision;
  std::optional<int> restart;
  int block_size = 1;
  Given<const double> near_null_vectors;  ///< A solver must keep them.

  [[nodiscard]] Space where() const { return space == "cuda" ? Space::cuda : Space::openmp; }
  [[nodiscard]] SmoothModes modes() const {
    return {block_size,
            near_null_vectors.is_valid() ? as_array(near_null_vectors) : Array<const double>()};
  }
};

template <class Enum>
void choose(const char* what, const Word& word, const input::Names<Enum>& names, Enum& value) {
  if (!word) return;
  if (std::ranges::count(names.entries, *word, &std::pair<std::string, Enum>::first) == 0) {
    throw std::invalid_argument(fmt::format("the {} must be one of {}, not {}", what,
                                            fmt::join(names.all(), ", "), input::excerpt(*word)));
  }
  value = names.value(*word);
}

}  // namespace sheaf::python
