#pragma once

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/gp/detail/flat_kernel.hpp"
#include "sheaf/solvers/gp/detail/scaled_data.hpp"

namespace sheaf::detail {

/// Coordinates in which near points are those that a kernel relates most. Their scales are rounded,
/// so that parameters which differ by rounding give the same neighbours, even on a grid.
class Metric {
 public:
  Metric() = default;
  Metric(const FlatKernel& kernel, const ScaledData& data);

  bool operator==(const Metric&) const = default;

  /// For each coordinate, the most that a difference counts for.
  [[nodiscard]] std::vector<double> caps() const;
  /// The coordinates of some of the points, point after point.
  [[nodiscard]] std::vector<double> embed(const GpPoints& points, const Share& some) const;

 private:
  struct Axis {
    int input;
    bool category;
    double frequency;  ///< If it is not 0, the input is wound on a circle, in two coordinates.
    double centre;
    double scale;

    bool operator==(const Axis&) const = default;
  };

  std::vector<Axis> axes_;
};

}  // namespace sheaf::detail
