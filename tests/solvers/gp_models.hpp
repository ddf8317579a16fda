#pragma once

// Small data and models, and a plain Gaussian process to check sheaf's against.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::test {

inline GpKernel term(GpKernel::Type type, double variance = 1, double length = 1) {
  return {.type = type, .variance = {{variance}}, .length_scale = {{length}}};
}

inline GpModel plain_model(GpKernel kernel = term(GpKernel::Type::squared_exponential),
                           double noise = 0.1) {
  return {std::move(kernel), {{noise}}};
}

inline GpData random_data(int rows, int inputs, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution normal;
  GpData data{GpPoints(inputs)};
  for (int i = 0; i < rows; ++i) {
    for (auto& column : data.inputs) column.push_back(normal(random));
    data.target.push_back(std::sin(2 * data.inputs[0][i]) + data.inputs.back()[i] / 2 +
                          0.1 * normal(random));
  }
  return data;
}

inline std::vector<GpKernel> every_kernel() {
  using Type = GpKernel::Type;
  std::vector<GpKernel> all{{.type = Type::constant}};
  for (const bool ard : {false, true}) {
    for (const Type type :
         {Type::squared_exponential, Type::matern12, Type::matern32, Type::matern52,
          Type::rational_quadratic, Type::periodic, Type::linear, Type::matern}) {
      all.push_back({.type = type, .ard = ard});
    }
  }
  all.push_back({.type = Type::periodic, .inputs = {2, 0}, .period = {{1.3}, {2.1}}});
  const GpKernel sum{.type = Type::sum,
                     .terms = {{.type = Type::matern32, .inputs = {1}}, {.type = Type::linear}}};
  const GpKernel product{.type = Type::product,
                         .terms = {{.type = Type::linear, .ard = true}, {.type = Type::periodic}}};
  all.push_back({.type = Type::product, .terms = {sum, {.type = Type::rational_quadratic}, sum}});
  all.push_back(
      {.type = Type::sum, .inputs = {0, 1}, .variance = {{2.0}}, .terms = {product, sum}});
  GpKernel deep{.type = Type::matern52};
  for (int level = 0; level < 12; ++level) {
    const GpKernel side{.type = Type::squared_exponential, .inputs = {level % 3}};
    deep = {.type = level % 2 == 0 ? Type::sum : Type::product, .terms = {deep, side}};
    if (level % 3 == 0) std::swap(deep.terms[0], deep.terms[1]);
  }
  all.push_back(deep);
  return all;
}

/// In double precision, the library's Bessel function loses digits near a whole nu.
inline double matern(long double nu, long double r) {
  const long double u = std::sqrt(2 * nu) * r;
  if (u == 0) return 1;
  return static_cast<double>(2 * std::pow(u / 2, nu) * std::cyl_bessel_k(nu, u) / std::tgamma(nu));
}

/// The kernel, straight from its definition.
inline double covariance(const GpKernel& k, const GpPoints& a, int i, const GpPoints& b, int j) {
  double value = k.type == GpKernel::Type::sum ? 0 : 1;
  for (const GpKernel& part : k.terms) {
    const double one = covariance(part, a, i, b, j);
    value = k.type == GpKernel::Type::sum ? value + one : value * one;
  }
  const auto at = [](const std::vector<GpParameter>& list, std::size_t d) {
    return list.empty() ? 1 : *list[list.size() > 1 ? d : 0].value;
  };
  double r2 = 0;
  double dot = 0;
  double sines = 0;
  for (std::size_t d = 0; d < k.inputs.size(); ++d) {
    const double x = a[k.inputs[d]][i];
    const double y = b[k.inputs[d]][j];
    const double length = at(k.length_scale, d);
    r2 += std::pow((x - y) / length, 2);
    dot += x * y / length / length;
    sines += std::pow(std::sin(std::numbers::pi * (x - y) / at(k.period, d)) / length, 2);
  }
  const double u3 = std::sqrt(3 * r2);
  const double u5 = std::sqrt(5 * r2);
  if (k.type == GpKernel::Type::squared_exponential) value = std::exp(-r2 / 2);
  if (k.type == GpKernel::Type::matern12) value = std::exp(-std::sqrt(r2));
  if (k.type == GpKernel::Type::matern32) value = (1 + u3) * std::exp(-u3);
  if (k.type == GpKernel::Type::matern52) value = (1 + u5 + u5 * u5 / 3) * std::exp(-u5);
  if (k.nu) value = matern(*k.nu->value, std::sqrt(r2));
  if (k.alpha) value = std::pow(1 + r2 / 2 / *k.alpha->value, -*k.alpha->value);
  if (k.type == GpKernel::Type::periodic) value = std::exp(-2 * sines);
  if (k.type == GpKernel::Type::linear) value = dot;
  return value * (k.variance ? *k.variance->value : 1);
}

/// A textbook process with a zero mean.
struct PlainProcess {
  PlainProcess(const GpData& given, const GpModel& filled) : data(given), model(filled) {
    for (int i = 0; i < std::ssize(data.target); ++i) {
      std::vector<double> row = solved(data.inputs, i);
      const double noise = (model.noise_variance ? *model.noise_variance->value : 0) +
                           (data.noise_variance.empty() ? 0 : data.noise_variance[i]);
      const double root = std::sqrt(covariance(model.kernel, data.inputs, i, data.inputs, i) +
                                    noise - dot(row, row));
      white.push_back((data.target[i] - dot(row, white)) / root);
      likelihood -= std::log(root * std::sqrt(2 * std::numbers::pi)) + white[i] * white[i] / 2;
      factor.emplace_back(row).push_back(root);
    }
  }
  static double dot(const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }
  [[nodiscard]] std::vector<double> solved(const GpPoints& points, int point) const {
    std::vector<double> v;
    for (int j = 0; j < std::ssize(factor); ++j) {
      const double k = covariance(model.kernel, data.inputs, j, points, point);
      v.push_back((k - dot(v, factor[j])) / factor[j][j]);
    }
    return v;
  }
  [[nodiscard]] double posterior(const GpPoints& points, int i, int j) const {
    return covariance(model.kernel, points, i, points, j) -
           dot(solved(points, i), solved(points, j));
  }

  GpData data;
  GpModel model;
  std::vector<std::vector<double>> factor;
  std::vector<double> white;
  double likelihood = 0;
};

inline std::vector<double> values_of(const GaussianProcess& process) {
  std::vector<double> values;
  for (const auto& parameter : process.parameters()) values.push_back(parameter.value);
  return values;
}

}  // namespace sheaf::test
