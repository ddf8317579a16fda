#include "sheaf/solvers/gp/detail/scaled_data.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/kernels/host/detail/first_touch.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/rounding.hpp"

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

Scale scale_for(const Scale& moments, GpScaling scaling) {
  if (scaling == GpScaling::standardize) return moments;
  return {scaling == GpScaling::center ? moments.centre : 0};
}

/// Centring hides how coarsely a column was rounded, so that comes from its given moments.
Scale moments_after(const Scale& scale, const Scale& given, std::span<const double> scaled) {
  if (given.constant) return {scale.apply(given.centre), 1, given.rounding, true};
  if (scale.centre == 0 && scale.spread == 1) return given;
  Scale moments = moments_of(scaled);
  moments.rounding = given.rounding / scale.spread;
  return moments;
}

void note_rounding(Notes& notes, const std::string& what, const Scale& scale,
                   std::span<const double> values) {
  if (!scale.constant || std::ranges::count(values, values[0]) == std::ssize(values)) return;
  notes.push_back({"constant_column", what +
                                          " varies only in its last digits, so it is taken to be "
                                          "constant; if they matter, subtract an offset first"});
}

}  // namespace

double Scale::apply(double value) const {
  const double offset = value - centre;
  if (constant && std::abs(offset) <= rounding) return 0;
  return std::isinf(offset) ? value / spread - centre / spread : offset / spread;
}

std::vector<double> Scale::apply(std::span<const double> values) const {
  std::vector<double> scaled;
  resize_on_threads(scaled, values.size());
#pragma omp parallel for if (values.size() > 65536)
  for (std::size_t i = 0; i < values.size(); ++i) scaled[i] = apply(values[i]);
  return scaled;
}

// A long double has the range for any double's square.
Scale moments_of(std::span<const double> values, double least_size) {
  // Summing offsets from the first value makes a constant column's mean exact.
  long double sum = 0;
  for (const long double value : values) sum += value - values[0];
  const auto mean = static_cast<double>(values[0] + sum / values.size());
  const double rounding = rounding_share * std::max(std::abs(mean), least_size);
  long double squares = 0;
  bool constant = true;
  for (const long double value : values) {
    squares += (value - mean) * (value - mean);
    constant = constant && std::abs(value - mean) <= rounding;
  }
  const auto deviation = static_cast<double>(std::sqrt(squares / values.size()));
  return {mean, constant || deviation == 0 ? 1 : deviation, rounding, constant};
}

ScaledData::ScaledData(const GpData& data, const GpModel& model)
    : names(data.input_names),
      kinds(data.input_kinds),
      target(data.target),
      has_noise(!data.noise_variance.empty()) {
  require(!target.empty() && !data.inputs.empty(), "a Gaussian process needs a row and an input");
  require(names.empty() || names.size() == data.inputs.size(),
          "give a name to each input, or none");
  require(kinds.empty() || kinds.size() == data.inputs.size(),
          "give a kind to each input, or none");
  for (const std::vector<double>& column : data.inputs) {
    const GpInputKind own = kind(static_cast<int>(input_scales.size()));
    const bool scaled = own == GpInputKind::number || own == GpInputKind::date;
    require(column.size() == target.size(), "each input must be as long as the target");
    input_moments.push_back(moments_of(column));
    input_scales.push_back(scaled ? scale_for(input_moments.back(), model.input_scaling) : Scale{});
    if (data.input_names.empty()) names.push_back(std::to_string(names.size() + 1));
  }
  place = find_place(data);
  if (!place) note_undeclared_place(data, notes);
  inputs = scale_points(data.inputs);
  input_scales.resize(inputs.size());
  input_moments.resize(inputs.size());
  for (int d = 0; d < std::ssize(inputs); ++d) {
    if (d >= std::ssize(names) || is_place(d)) {
      input_moments[d] = moments_of(inputs[d]);
      continue;
    }
    note_rounding(notes, "the input " + names[d], input_scales[d], data.inputs[d]);
    input_moments[d] = moments_after(input_scales[d], input_moments[d], inputs[d]);
  }
  const bool logarithm = model.target_transform == GpTransform::log;
  if (logarithm) {
    for (double& value : target) value = std::log(value);
  }
  require_all(target, "the target must be finite, and positive if its logarithm is taken");
  // A logarithm turns relative rounding into absolute.
  const Scale given = moments_of(target, logarithm ? 1 : 0);
  target_scale = scale_for(given, model.target_scaling);
  note_rounding(notes, "the target", target_scale, target);
  target = target_scale.apply(target);
  target_moments = moments_after(target_scale, given, target);
  noise = has_noise ? scale_noise(data.noise_variance, target.size())
                    : std::vector<double>(target.size());
}

std::vector<int> ScaledData::columns_of(int input) const {
  const auto x = static_cast<int>(names.size());
  return is_place(input) ? std::vector{x, x + 1, x + 2} : std::vector{input};
}

ScaledData ScaledData::only(std::span<const std::int64_t> rows) const {
  const auto pick = [&](const std::vector<double>& column) {
    std::vector<double> picked(rows.size());
    std::ranges::transform(rows, picked.begin(), [&](std::int64_t i) { return column[i]; });
    return picked;
  };
  ScaledData some;
  some.names = names;
  some.kinds = kinds;
  some.place = place;
  some.input_scales = input_scales;
  some.target_scale = target_scale;
  std::ranges::transform(inputs, std::back_inserter(some.inputs), pick);
  some.input_moments = input_moments;
  some.target = pick(target);
  some.target_moments = target_moments;
  some.noise = pick(noise);
  some.has_noise = has_noise;
  return some;
}

GpPoints ScaledData::scale_points(const GpPoints& points) const {
  require(points.size() == names.size(), "points must have a column for each input");
  GpPoints scaled;
  for (const std::vector<double>& column : points) {
    require(column.size() == points[0].size(), "the columns of points must be equally long");
    require_all(column, "inputs must be finite");
    if (kind(static_cast<int>(scaled.size())) == GpInputKind::category) {
      require(std::ranges::all_of(
                  column, [](double x) { return x >= 0 && x <= INT32_MAX && x == std::floor(x); }),
              "categories must be whole numbers from 0 to 2147483647");
    }
    scaled.push_back(input_scales[scaled.size()].apply(column));
  }
  if (place) place->add_coordinates(scaled);
  return scaled;
}

std::vector<double> ScaledData::scale_noise(std::span<const double> variances,
                                            std::size_t count) const {
  require(variances.size() == count, "give a noise variance for each point, or none");
  require_all(variances, "noise variances must be finite and not negative", 0);
  const Scale once{0, target_scale.spread};  // its square may be out of range
  std::vector<double> scaled = once.apply(once.apply(variances));
  require_all(scaled, "noise variances must be less than 1e308 times the target's variance");
  return scaled;
}

}  // namespace sheaf::detail
