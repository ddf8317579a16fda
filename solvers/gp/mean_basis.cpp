#include "sheaf/solvers/gp/detail/mean_basis.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "sheaf/kernels/dense/detail/lapack.hpp"
#include "sheaf/kernels/host/detail/first_touch.hpp"

namespace sheaf::detail {
namespace {

[[noreturn]] void fail(const std::string& cause) {
  throw GpModelError(GpModelError::Part::mean, {}, cause);
}

}  // namespace

MeanBasis::MeanBasis(const ScaledData& data, const GpModel& model) {
  if (!model.trend.empty() && model.mean != GpMean::linear) fail("only a linear mean has a trend");
  if (model.mean == GpMean::zero) return;
  terms_.emplace_back();
  moments_.emplace_back();
  if (model.mean == GpMean::constant) return;
  std::vector<int> inputs = model.trend;
  if (inputs.empty()) {
    inputs.resize(data.names.size());
    std::iota(inputs.begin(), inputs.end(), 0);
  }
  for (const int input : inputs) {
    if (input < 0 || input >= std::ssize(data.names))
      fail("there is no such input as " + std::to_string(input));
    add_input(data, input);
  }
  if (data.target.size() < size()) fail("a linear mean needs more rows than inputs");
  require_independent(data);
}

void MeanBasis::add_input(const ScaledData& data, int input) {
  if (data.kind(input) != GpInputKind::category) {
    terms_.push_back({input});
    moments_.push_back(data.input_moments[input]);
    return;
  }
  std::map<double, double> counts;
  for (const double category : data.inputs[input]) {
    ++counts[category];
    if (std::ssize(counts) <= most_categories) continue;
    fail(data.names[input] + " has more than the limit of " + std::to_string(most_categories) +
         " categories for a trend; make it an input of the kernel instead");
  }
  std::vector<double>& known = categories_.emplace_back(input, std::vector<double>()).second;
  for (const auto& [category, count] : counts) {
    known.push_back(category);
    if (known.size() == 1) continue;
    const double share = count / static_cast<double>(data.rows());
    terms_.push_back({input, static_cast<int>(category)});
    moments_.push_back({share, std::sqrt(share * (1 - share))});
  }
}

// The constant takes part, since a fold's rows are not centred by the moments of all.
void MeanBasis::require_independent(const ScaledData& data) const {
  const std::int64_t count = std::ssize(terms_);
  std::vector<double> all = columns(data.inputs);
  const std::vector<double> r =
      orthonormalize({all.data(), data.rows(), count, data.rows(), false});
  double rounding = 1e-9;  // inputs far from zero are combinations only as far as their digits go
  for (std::int64_t d = 1; d < count; ++d) {
    rounding += moments_[d].rounding / moments_[d].spread / 8;
    if (std::abs(r[d * count + d]) > rounding * std::sqrt(data.rows())) continue;
    fail("a linear mean cannot be fitted, because the input " + data.names[terms_[d].input] +
         " is constant or a combination of earlier ones");
  }
}

double MeanBasis::at(const GpPoints& points, std::size_t row, std::size_t index) const {
  const auto [input, category] = terms_[index];
  if (input < 0) return 1;
  const double value = points[input][row];
  return moments_[index].apply(category < 0 ? value : static_cast<double>(value == category));
}

std::vector<double> MeanBasis::columns(const GpPoints& points, std::size_t first,
                                       std::size_t spare) const {
  const std::size_t rows = points[0].size();
  std::vector<double> all;
  resize_on_threads(all, rows * (size() - first + spare));
  for (std::size_t k = first; k < size(); ++k) {
#pragma omp parallel for if (rows > 65536)
    for (std::size_t i = 0; i < rows; ++i) all[(k - first) * rows + i] = at(points, i, k);
  }
  return all;
}

int MeanBasis::unknown_category(const GpPoints& points, std::size_t row) const {
  for (const auto& [input, known] : categories_) {
    if (!std::ranges::binary_search(known, points[input][row])) return input;
  }
  return -1;
}

}  // namespace sheaf::detail
