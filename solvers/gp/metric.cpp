#include "sheaf/solvers/gp/detail/metric.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "sheaf/kernels/host/detail/first_touch.hpp"

namespace sheaf::detail {
namespace {

/// A part of a kernel near a distance of zero. A long double has the range for these products.
struct Curvature {
  long double variance;
  /// How fast it falls with the squared distance along each input, at each frequency.
  std::map<std::pair<int, double>, long double> falls;
};

/// Rounded so finely that the phase drifts by under a hundredth of a cycle across the data.
double frequency_of(const KernelAxis& axis, const ScaledData& data) {
  const double unit = 1 / (256 * data.input_moments[axis.input].spread);
  return std::max(std::round(1 / axis.period / unit), 1.0) * unit;
}

Curvature curvature_of(const FlatKernel& kernel, int first, const ScaledData& data) {
  const KernelStep& step = kernel.steps[first];
  if (step.kind == KernelStep::Kind::term) {
    Curvature term{step.variance, {}};
    for (int a = step.first_axis; a < step.end_axis; ++a) {
      const KernelAxis& axis = kernel.axes[a];
      const double frequency = axis.period_slot < 0 ? 0 : frequency_of(axis, data);
      term.falls[{axis.input, frequency}] += term.variance * axis.weight;
    }
    return term;
  }
  const bool sum = step.type == GpKernel::Type::sum;
  Curvature whole{sum ? 0.0L : 1.0L, {}};
  for (int child = first + 1; child < step.end - 1; child = kernel.steps[child].end) {
    const Curvature part = curvature_of(kernel, child, data);
    for (auto& [axis, fall] : whole.falls) fall *= sum ? 1 : part.variance;
    for (const auto& [axis, fall] : part.falls) {
      // Another label can cost a term of a sum no more than its variance, however short its length.
      const bool bounded = sum && data.kind(axis.first) == GpInputKind::category;
      whole.falls[axis] +=
          bounded ? std::min(fall, part.variance) : fall * (sum ? 1 : whole.variance);
    }
    whole.variance = sum ? whole.variance + part.variance : whole.variance * part.variance;
  }
  return whole;
}

}  // namespace

Metric::Metric(const FlatKernel& kernel, const ScaledData& data) {
  const Curvature curvature = curvature_of(kernel, 0, data);
  long double steepest = 0;
  for (const auto& [axis, fall] : curvature.falls) steepest = std::max(steepest, fall);
  double widest = 0;
  for (const auto& [axis, fall] : curvature.falls) {
    const auto [input, frequency] = axis;
    if (!(fall > 0)) continue;
    const bool category = data.kind(input) == GpInputKind::category;
    const Scale& moments = data.input_moments[input];
    const auto quarters = static_cast<double>(std::round(2 * std::log2(fall / steepest)));
    // A centre of few digits keeps a grid's equal distances equal.
    const double unit = std::exp2(std::ilogb(moments.spread) + 2);
    const double centre = category ? 0 : std::round(moments.centre / unit) * unit;
    axes_.push_back({input, category, frequency, centre, std::exp2(quarters / 4)});
    widest =
        std::max(widest, axes_.back().scale * (category || frequency > 0 ? 1 : moments.spread));
  }
  for (Axis& axis : axes_) axis.scale = std::ldexp(axis.scale, -std::ilogb(widest));
  if (axes_.empty()) axes_.push_back({0, false, 0, 0, 0});
}

std::vector<double> Metric::caps() const {
  std::vector<double> all;
  for (const Axis& axis : axes_)
    all.insert(all.end(), axis.frequency > 0 ? 2 : 1, axis.category ? axis.scale : 1e100);
  return all;
}

std::vector<double> Metric::embed(const GpPoints& points, const Share& some) const {
  const std::int64_t dimensions = std::ssize(caps());
  std::vector<double> all;
  resize_on_threads(all, some.size() * dimensions);
#pragma omp parallel for if (some.size() > 4096)
  for (std::int64_t i = 0; i < some.size(); ++i) {
    double* out = &all[i * dimensions];
    for (const Axis& axis : axes_) {
      const double x = points[axis.input][some.begin + i] - axis.centre;
      if (axis.frequency == 0) {
        *out++ = axis.scale * x;
        continue;
      }
      const double angle = 2 * std::numbers::pi * std::remainder(x * axis.frequency, 1.0);
      *out++ = axis.scale * std::cos(angle);
      *out++ = axis.scale * std::sin(angle);
    }
  }
  return all;
}

}  // namespace sheaf::detail
