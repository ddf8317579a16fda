#pragma once

// Samples of directions, and their densities by the plainest means.

#include <cmath>
#include <numbers>
#include <random>

#include "sheaf/solvers/kde/kde.hpp"

namespace sheaf::test::sphere {

inline constexpr double pi = std::numbers::pi;
inline constexpr double radians = pi / 180;

inline KdeKernel epanechnikov(double bandwidth) {
  return {KdeKernel::Type::epanechnikov, bandwidth};
}
inline KdeKernel fisher(double kappa) { return {KdeKernel::Type::von_mises_fisher, 0, kappa}; }

struct Sample {
  std::vector<std::vector<double>> columns;
  std::vector<double> weights;
  bool axial = false;

  [[nodiscard]] KdeDirections spans() const { return {columns.begin(), columns.end()}; }
  [[nodiscard]] KdeData data() const { return {spans(), weights, axial}; }
  [[nodiscard]] int size() const { return static_cast<int>(columns[0].size()); }
  [[nodiscard]] double weight(int i) const { return weights.empty() ? 1 : weights[i]; }
};

/// Vectors about (1, -2, 2), or uniform ones if `spread` is 0.
inline Sample scatter(int count, unsigned seed, double spread = 0) {
  std::mt19937 random(seed);
  std::normal_distribution normal;
  Sample sample;
  for (const double centre : {1, -2, 2}) {
    std::vector<double>& column = sample.columns.emplace_back(count);
    for (double& value : column)
      value = spread == 0 ? normal(random) : centre + 3 * spread * normal(random);
  }
  return sample;
}

/// As vectors.
inline Sample vectors_of(const std::vector<std::array<double, 2>>& places) {
  Sample sample{{{}, {}, {}}};
  for (const auto& [latitude, longitude] : places) {
    sample.columns[0].push_back(std::cos(latitude * radians) * std::cos(longitude * radians));
    sample.columns[1].push_back(std::cos(latitude * radians) * std::sin(longitude * radians));
    sample.columns[2].push_back(std::sin(latitude * radians));
  }
  return sample;
}

inline Sample centres_of(const KdeGrid& grid) {
  std::vector<std::array<double, 2>> places;
  for (int row = 0; row < grid.latitudes; ++row) {
    for (int column = 0; column < grid.longitudes; ++column)
      places.push_back({grid.latitude(row), grid.longitude(column)});
  }
  return vectors_of(places);
}

inline double angle_between(const Sample& a, int i, const Sample& b, int j) {
  const std::array<long double, 3> u{a.columns[0][i], a.columns[1][i], a.columns[2][i]};
  const std::array<long double, 3> v{b.columns[0][j], b.columns[1][j], b.columns[2][j]};
  return static_cast<double>(std::atan2(
      std::hypot(u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]),
      u[0] * v[0] + u[1] * v[1] + u[2] * v[2]));
}

inline double plain_kernel(const KdeKernel& kernel, double angle) {
  if (kernel.type == KdeKernel::Type::von_mises_fisher) {
    return kernel.kappa / (2 * pi * -std::expm1(-2 * kernel.kappa)) *
           std::exp(-2 * kernel.kappa * std::pow(std::sin(angle / 2), 2));
  }
  const long double h = kernel.bandwidth * radians;
  const long double integral =
      h < 1e-3 ? pi * h * h / 2 * (1 - h * h / 18)
               : 2 * pi * (1 - 2 * std::sin(h) / h + std::pow(2 * std::sin(h / 2) / h, 2));
  return static_cast<double>(std::max(0.0L, 1 - angle * angle / (h * h)) / integral);
}

/// Over all pairs, leaving out the sample `skip`.
inline double plain_density(const Sample& data, const KdeKernel& kernel, const Sample& at,
                            int place, int skip = -1) {
  double sum = 0;
  double total = 0;
  for (int j = 0; j < data.size(); ++j) {
    if (j == skip) continue;
    const double angle = angle_between(at, place, data, j);
    const double other = data.axial ? pi - angle : angle;
    sum += data.weight(j) * (plain_kernel(kernel, angle) + plain_kernel(kernel, other)) / 2;
    total += data.weight(j);
  }
  return sum / total;
}

inline Sample varied(int count, unsigned seed, double spread) {
  Sample data = scatter(count, seed, spread);
  data.axial = seed % 3 == 0;
  for (int i = 0; i < count && seed % 2 == 0; ++i) data.weights.push_back((i + 1) % 4);
  return data;
}

}  // namespace sheaf::test::sphere
