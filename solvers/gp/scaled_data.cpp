#include "sheaf/solvers/gp/detail/scaled_data.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/solvers/detail/checks.hpp"

namespace sheaf::detail {
namespace {

/// Throws for the first value that is not finite, or is below `least`.
void require_all(std::span<const double> values, const char* rule, double least = -HUGE_VAL) {
  const auto bad =
      std::ranges::find_if(values, [&](double v) { return !std::isfinite(v) || v < least; });
  if (bad == values.end()) return;
  throw std::invalid_argument(rule + (", but row " + std::to_string(bad - values.begin() + 1)) +
                              " gives " + shortest(*bad));
}

}  // namespace

std::vector<double> Scale::apply(std::span<const double> values) const {
  std::vector<double> scaled(values.size());
  std::ranges::transform(values, scaled.begin(), [&](double v) { return (v - centre) / spread; });
  return scaled;
}

Scale find_scale(std::span<const double> values, GpScaling scaling) {
  if (scaling == GpScaling::none) return {};
  // Summing offsets from the first value makes a constant column's mean exact.
  long double sum = 0;
  for (const double value : values) sum += value - values[0];
  const auto mean = static_cast<double>(values[0] + sum / values.size());
  long double squares = 0;
  for (const long double value : values) squares += (value - mean) * (value - mean);
  const auto deviation = static_cast<double>(std::sqrt(squares / values.size()));
  return {mean, scaling == GpScaling::standardize && deviation > 0 ? deviation : 1};
}

ScaledData::ScaledData(const GpData& data, const GpModel& model)
    : names(data.input_names), target(data.target), has_noise(!data.noise_variance.empty()) {
  require(!target.empty() && !data.inputs.empty(), "a Gaussian process needs a row and an input");
  require(names.empty() || names.size() == data.inputs.size(),
          "give a name to each input, or none");
  for (const std::vector<double>& column : data.inputs) {
    require(column.size() == target.size(), "each input must be as long as the target");
    input_scales.push_back(find_scale(column, model.input_scaling));
    if (data.input_names.empty()) names.push_back(std::to_string(names.size() + 1));
  }
  inputs = scale_points(data.inputs);
  for (const auto& column : inputs) {
    input_moments.push_back(find_scale(column, GpScaling::standardize));
  }
  if (model.target_transform == GpTransform::log) {
    for (double& value : target) value = std::log(value);
  }
  require_all(target, "the target must be finite, and positive if its logarithm is taken");
  target_scale = find_scale(target, model.target_scaling);
  target = target_scale.apply(target);
  noise = has_noise ? scale_noise(data.noise_variance, target.size())
                    : std::vector<double>(target.size());
}

GpPoints ScaledData::scale_points(const GpPoints& points) const {
  require(points.size() == input_scales.size(), "points must have a column for each input");
  GpPoints scaled;
  for (const std::vector<double>& column : points) {
    require(column.size() == points[0].size(), "the columns of points must be equally long");
    require_all(column, "inputs must be finite");
    scaled.push_back(input_scales[scaled.size()].apply(column));
  }
  return scaled;
}

std::vector<double> ScaledData::scale_noise(std::span<const double> variances,
                                            std::size_t count) const {
  require(variances.size() == count, "give a noise variance for each point, or none");
  require_all(variances, "noise variances must be finite and not negative", 0);
  return Scale{0, target_scale.spread * target_scale.spread}.apply(variances);
}

}  // namespace sheaf::detail
