#pragma once

// The Matern correlation of any smoothness, as a table of polynomials in the squared distance s.
// With f the correlation, a piece has three: -log f, then 2 s times its derivative by s, then its
// derivative by log nu. Those are smooth on each piece, however small or large nu is.

#include <span>

namespace sheaf::detail {

struct MaternTable {
  static constexpr double least_nu = 0.01;
  static constexpr double most_nu = 1000;

  static constexpr int first_octave = -100;  ///< Closer points are at one place, to rounding.
  static constexpr int octaves = 124;        ///< Beyond them, f is below 1e-250.
  static constexpr int piece_bits = 2;       ///< An octave has four pieces of equal width.
  static constexpr int terms = 12;           ///< Of a polynomial on [-1, 1], the highest first.
  static constexpr int functions = 3;
  /// A first piece of zeros stands for all that are closer.
  static constexpr int pieces = 1 + (octaves << piece_bits);
  static constexpr int size = pieces * functions * terms;
};

void tabulate_matern(double nu, std::span<double> table);

}  // namespace sheaf::detail
