#pragma once

#include <vector>

#include "sheaf/solvers/fem/detail/element.hpp"

namespace sheaf::detail {

/// Of weighted points about their centroid, for the least-squares fit of a rotation to them.
class PointInertia {
 public:
  void add(const Point& arm, double weight) {
    // The small excess leaves points on a line unturned about it.
    for (int e = 0; e < 9; ++e)
      sums_[e] += weight * ((e % 4 == 0 ? (1 + 1e-10) * dot(arm, arm) + 1e-200 : 0) -
                            arm[e / 3] * arm[e % 3]);
  }

  /// By rows.
  [[nodiscard]] std::vector<double> inverse() const {
    std::vector<double> made = sums_;
    invert(made, 3);
    return made;
  }

 private:
  std::vector<double> sums_ = std::vector<double>(9);
};

}  // namespace sheaf::detail
