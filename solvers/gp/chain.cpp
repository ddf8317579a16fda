#include "sheaf/solvers/gp/detail/chain.hpp"

#include <cmath>

#include "sheaf/kernels/detail/random.hpp"

namespace sheaf::detail {

std::vector<double> covariance_of(const Chain& chain) {
  const std::int64_t size = std::ssize(chain.order);
  std::vector<double> ordered(size * size);
  for (std::int64_t i = 0; i < size; ++i) {
    double* row = &ordered[i * size];
    const auto each_earlier = [&](const auto& take) {
      for (std::int64_t k = i * chain.length; k < (i + 1) * chain.length; ++k) {
        if (chain.earlier[k] >= 0) take(chain.earlier[k], chain.weights[k]);
      }
    };
    each_earlier([&](std::int64_t other, double weight) {
      for (std::int64_t j = 0; j < i; ++j) row[j] += weight * ordered[other * size + j];
    });
    row[i] = chain.variances[i];
    each_earlier([&](std::int64_t other, double weight) { row[i] += weight * row[other]; });
    for (std::int64_t j = 0; j < i; ++j) ordered[j * size + i] = row[j];
  }
  std::vector<double> matrix(size * size);
  for (std::int64_t i = 0; i < size; ++i) {
    ordered[i * size + i] -= chain.jitter;
    for (std::int64_t j = 0; j < size; ++j)
      matrix[chain.order[i] * size + chain.order[j]] = ordered[i * size + j];
  }
  return matrix;
}

std::vector<std::vector<double>> draw_from(const Chain& chain, std::span<const double> shared,
                                           int count, std::uint64_t seed) {
  const std::int64_t size = std::ssize(chain.order);
  const std::int64_t height = std::ssize(shared) / size;
  std::vector<std::vector<double>> draws(count, std::vector<double>(size));
#pragma omp parallel for
  for (int d = 0; d < count; ++d) {
    std::vector<double>& draw = draws[d];
    for (std::int64_t i = 0; i < size; ++i) {
      double error = std::sqrt(chain.variances[i]) * keyed_normal(seed, chain.order[i], d);
      for (std::int64_t k = i * chain.length; k < (i + 1) * chain.length; ++k) {
        if (chain.earlier[k] >= 0) error += chain.weights[k] * draw[chain.order[chain.earlier[k]]];
      }
      draw[chain.order[i]] = error;
    }
    for (std::int64_t k = 0; k < height; ++k) {
      const double normal = keyed_normal(seed, size + k, d);
      for (std::int64_t i = 0; i < size; ++i) draw[i] += shared[i * height + k] * normal;
    }
  }
  return draws;
}

}  // namespace sheaf::detail
