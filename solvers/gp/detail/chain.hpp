#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sheaf::detail {

/// The errors of predictions at some points, in an order in which each is a weighted sum of a few
/// earlier ones and an independent normal.
struct Chain {
  std::vector<int> order;      ///< The points' numbers. The rest are by place in this order.
  int length = 0;              ///< Of each point's list.
  std::vector<int> earlier{};  ///< Places, or -1.
  std::vector<double> weights{};
  std::vector<double> variances{};
  double jitter = 0;
};

/// The whole matrix, by the points' numbers, without the jitter on its diagonal.
[[nodiscard]] std::vector<double> covariance_of(const Chain& chain);

/// `shared` has a vector for each point, whose products with the same further normals are added.
[[nodiscard]] std::vector<std::vector<double>> draw_from(const Chain& chain,
                                                         std::span<const double> shared, int count,
                                                         std::uint64_t seed);

}  // namespace sheaf::detail
