#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/gp/detail/state.hpp"
#include "sheaf/solvers/gp/detail/tiles.hpp"

namespace sheaf::detail {
namespace {

constexpr std::int64_t most_rows = 2000;

/// One from each of equal runs of the rows, at random, so that a grid's rows do not line up.
std::vector<std::int64_t> some_rows(std::int64_t rows) {
  const auto count = static_cast<int>(std::min(rows, most_rows));
  std::mt19937_64 random(static_cast<std::uint64_t>(rows));
  std::vector<std::int64_t> chosen;
  for (int k = 0; k < count; ++k) {
    const std::int64_t first = rows * k / count;
    chosen.push_back(first +
                     static_cast<std::int64_t>(random() % (rows * (k + 1) / count - first)));
  }
  return chosen;
}

/// How far apart two rows are.
class Distance {
 public:
  Distance(const FlatKernel& kernel, const ScaledData& data)
      : data_(data), scales_(data.inputs.size()) {
    bool shared = true;
    for (const KernelStep& step : kernel.steps) {
      for (int a = step.first_axis; a < step.end_axis; ++a) {
        const KernelAxis& axis = kernel.axes[a];
        const double period = axis.period_slot < 0 ? 1 : axis.period;
        scales_[axis.input] = std::max(scales_[axis.input], std::sqrt(axis.weight) / period);
        shared = shared && axis.length_slot == kernel.axes[step.first_axis].length_slot;
      }
    }
    std::vector<int> used;
    for (int d = 0; d < std::ssize(scales_); ++d) {
      if (scales_[d] > 0) used.push_back(d);
    }
    const auto all_are = [&](GpInputKind kind) {
      return std::ranges::all_of(used, [&](int d) { return data.kind(d) == kind; });
    };
    if (!used.empty() && used[0] >= std::ssize(data.names)) {
      unit = GpVariogram::Unit::metres;
    } else if (!(all_are(GpInputKind::date) && used.size() == 1) &&
               !(all_are(GpInputKind::number) && shared &&
                 (used.empty() || used.back() < std::ssize(data.names)))) {
      unit = GpVariogram::Unit::length_scales;
      return;
    }
    for (const int d : used) scales_[d] = data.input_scales[d].spread;
  }

  double operator()(std::int64_t i, std::int64_t j) const {
    long double square = 0;  // with the range for any double's
    for (int d = 0; d < std::ssize(scales_); ++d) {
      const double gap = data_.inputs[d][i] - data_.inputs[d][j];
      const long double part =
          scales_[d] * (data_.kind(d) == GpInputKind::category && gap != 0 ? 1 : gap);
      square += part * part;
    }
    return static_cast<double>(std::sqrt(square));
  }

  GpVariogram::Unit unit = GpVariogram::Unit::inputs;

 private:
  const ScaledData& data_;
  std::vector<double> scales_;
};

std::vector<double> residuals(GpState& state, const ScaledData& data, const Monitor& monitor) {
  const std::vector<double>& coefficients = state.posterior().fit(monitor, false).coefficients;
  std::vector<double> rest = data.target;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    for (std::size_t k = 0; k < coefficients.size(); ++k)
      rest[i] -= coefficients[k] * state.basis().at(data.inputs, i, k);
  }
  return rest;
}

}  // namespace

GpVariogram variogram(GpState& state, int bins, const Monitor& monitor) {
  require(bins >= 1 && bins <= 10000, "a variogram has from 1 to 10000 bins", bins);
  const ScaledData data = state.data().only(some_rows(state.data().rows()));
  const std::int64_t n = data.rows();
  const FlatKernel& kernel = state.parameters().kernel();
  const std::vector<double> rest = residuals(state, data, monitor);
  const Distance distance(kernel, data);
  // Beyond half of the data's extent, few pairs are left, and only from its edges.
  std::int64_t end = 0;
  double reach = 0;
  for (const std::int64_t from : {std::int64_t{0}, std::int64_t{-1}}) {
    const std::int64_t start = from < 0 ? end : from;
    for (std::int64_t i = 0; i < n; ++i) {
      if (distance(start, i) / 2 <= reach) continue;
      reach = distance(start, i) / 2;
      end = i;
    }
  }

  const std::unique_ptr<GpTiles> tiles =
      make_gp_tiles(Space::openmp, {n, static_cast<int>(data.inputs.size()), kernel.slots});
  tiles->set_kernel(kernel);
  std::vector<std::int64_t> all(n);
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> variances = tiles->variances(data.inputs, all);
  for (std::int64_t i = 0; i < n; ++i) variances[i] += data.noise[i] + state.parameters().noise();
  std::vector<std::array<double, 4>> sums(bins);
  std::vector<double> entries(n * CyclicAxis::block);
  for (std::int64_t first = 0; first < n && reach > 0; first += CyclicAxis::block) {
    const std::span<const std::int64_t> rows = std::span(all).subspan(first);
    const std::int64_t height = n - first;
    const std::int64_t width = std::min<std::int64_t>(CyclicAxis::block, height);
    tiles->fill({{entries.data(), height, width, height, false}, rows, rows.first(width), false},
                data.inputs, data.inputs);
    for (std::int64_t j = first; j < first + width; ++j) {
      for (std::int64_t i = j + 1; i < n; ++i) {
        const double apart = distance(i, j);
        if (!(apart / reach < 1)) continue;
        std::array<double, 4>& bin = sums[static_cast<int>(apart / reach * bins)];
        bin[0] += 1;
        bin[1] += apart;
        bin[2] += (rest[i] - rest[j]) * (rest[i] - rest[j]) / 2;
        bin[3] += (variances[i] + variances[j]) / 2 - entries[(j - first) * height + i - first];
      }
    }
  }
  GpVariogram found;
  found.unit = distance.unit;
  const double spread = data.target_scale.spread;
  for (const auto& [pairs, apart, empirical, model] : sums) {
    if (pairs == 0) continue;
    found.pairs.push_back(pairs);
    found.distance.push_back(apart / pairs);
    found.empirical.push_back(empirical / pairs * spread * spread);
    found.model.push_back(model / pairs * spread * spread);
  }
  return found;
}

}  // namespace sheaf::detail
