#pragma once

// From samples to the coefficients of a series, and from those to a density. series.hpp has the
// formulas. Sums are made in a fixed order, so they do not depend on the threads.

#include "sheaf/kernels/detail/device.hpp"
#include "sheaf/solvers/kde/detail/operands.hpp"
#include "sheaf/solvers/kde/detail/series.hpp"

namespace sheaf::detail {

struct alignas(16) Complex {
  double real;
  double imaginary;
};

struct Series {
  int orders;
  int width;
  const double* betas;
  const double* gains;
  Complex* partial;       ///< By set, run, order and degree.
  Complex* coefficients;  ///< By set, order and degree; with their gains.
  Complex* on_rings;      ///< By set, ring and order.

  /// In `room`, which has the layout's doubles and starts with its tables.
  Series(const SeriesLayout& layout, double* room)
      : orders(layout.orders),
        width(layout.width),
        betas(room),
        gains(room + layout.terms()),
        partial(reinterpret_cast<Complex*>(room + 2 * layout.terms())),
        coefficients(partial + layout.sets * layout.runs * layout.terms()),
        on_rings(coefficients + layout.sets * layout.terms()) {}

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t terms() const { return std::int64_t{orders} * width; }

  /// The sums over the degrees of one order, at heights of half of `twice`.
  template <int Lanes>
  KOKKOS_FORCEINLINE_FUNCTION void sum_order(std::int64_t set, int m, const double (&twice)[Lanes],
                                             double (&real)[Lanes],
                                             double (&imaginary)[Lanes]) const {
    const Complex* row = coefficients + set * terms() + m * width;
    double q[Lanes];
    double before[Lanes];
    for_lanes<Lanes>([&](int l) { q[l] = 1, before[l] = real[l] = imaginary[l] = 0; });
    for (int j = 0; j < orders - m; ++j) {
      const Complex a = row[j];
      const double beta = betas[m * width + j];
      for_lanes<Lanes>([&](int l) {
        real[l] += a.real * q[l];
        imaginary[l] += a.imaginary * q[l];
        const double next = twice[l] * q[l] - beta * before[l];
        before[l] = q[l];
        q[l] = next;
      });
    }
  }
};

/// A team sums a block of degrees of one order over a run of samples. Its threads take the same
/// branches and keep their sums in registers, so on a device the work is all arithmetic.
template <class Exec>
struct Analyze {
  static constexpr int lanes = PacketOn<Exec>::lanes;
  static constexpr int block = SeriesLayout::block;
  static constexpr int team_size = is_host<Exec> ? 1 : 32;

  Series series;
  Samples samples;
  std::int64_t run;
  std::int64_t runs;
  std::int64_t first_run;  ///< Of this launch, counted through all the sets.

  [[nodiscard]] KOKKOS_FUNCTION int teams_in_run() const {
    return series.orders * (series.width / block);
  }

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    const int tile = team.league_rank() % teams_in_run();
    const int m = tile % series.orders;
    const int skipped = tile / series.orders * block;
    if (m + skipped >= series.orders) return;
    const std::int64_t part = first_run + team.league_rank() / teams_in_run();
    const std::int64_t first = part % runs * run;
    const SpherePoint* points = samples.tree.points + part / runs * samples.tree.padded + first;
    const std::int64_t left = samples.tree.size - first;
    const auto count = static_cast<int>(left < run ? left : run);
    const double* betas = series.betas + m * series.width;
    int top_bit = 1;
    while (2 * top_bit <= m) top_bit *= 2;

    double beta[block];
    double cosines[block][lanes] = {};
    double sines[block][lanes] = {};
    SHEAF_UNROLL_ON_DEVICE
    for (int j = 0; j < block; ++j) beta[j] = betas[skipped + j];
    for (int i = team.team_rank() * lanes; i < count; i += team_size * lanes) {
      double x[lanes];
      double y[lanes];
      double twice[lanes];
      double weight[lanes];
      for (int l = 0; l < lanes; ++l) {
        const SpherePoint p = points[i + l < count ? i + l : i];
        x[l] = p.x, y[l] = p.y, twice[l] = 2 * p.z, weight[l] = i + l < count ? p.w : 0;
      }
      double real[lanes];
      double imaginary[lanes];
      power(x, y, m, top_bit, real, imaginary);
      // The recurrence is linear, so it can carry the weight.
      double q[lanes];
      double before[lanes];
      for_lanes<lanes>([&](int l) { q[l] = weight[l], before[l] = 0; });
      for (int from = 0; from < skipped; from += block) {
        SHEAF_UNROLL_ON_DEVICE
        for (int j = 0; j < block; j += 2) {
          const double even = betas[from + j];
          const double odd = betas[from + j + 1];
          for_lanes<lanes>([&](int l) {
            before[l] = twice[l] * q[l] - even * before[l];
            q[l] = twice[l] * before[l] - odd * q[l];
          });
        }
      }
      SHEAF_UNROLL_ON_DEVICE
      for (int j = 0; j < block; j += 2) {
        for_lanes<lanes>([&](int l) {
          before[l] = twice[l] * q[l] - beta[j] * before[l];
          cosines[j][l] += q[l] * real[l];
          sines[j][l] += q[l] * imaginary[l];
          cosines[j + 1][l] += before[l] * real[l];
          sines[j + 1][l] += before[l] * imaginary[l];
          q[l] = twice[l] * before[l] - beta[j + 1] * q[l];
        });
      }
    }
    Complex* out = series.partial + part * series.terms() + m * series.width + skipped;
    SHEAF_UNROLL_ON_DEVICE
    for (int j = 0; j < block; ++j) {
      double cosine = sum_lanes(cosines[j]);
      double sine = sum_lanes(sines[j]);
      if constexpr (team_size > 1) team_sum(team, cosine, sine);
      if (team.team_rank() == 0) out[j] = {cosine, sine};
    }
  }

  /// (x + i y)^m, by squaring.
  KOKKOS_FORCEINLINE_FUNCTION static void power(const double (&x)[lanes], const double (&y)[lanes],
                                                int m, int top_bit, double (&real)[lanes],
                                                double (&imaginary)[lanes]) {
    for_lanes<lanes>([&](int l) { real[l] = m > 0 ? x[l] : 1, imaginary[l] = m > 0 ? y[l] : 0; });
    for (int bit = top_bit / 2; bit > 0; bit /= 2) {
      for_lanes<lanes>([&](int l) {
        const double a = real[l];
        real[l] = a * a - imaginary[l] * imaginary[l];
        imaginary[l] *= a + a;
      });
      if ((m & bit) == 0) continue;
      for_lanes<lanes>([&](int l) {
        const double a = real[l];
        real[l] = a * x[l] - imaginary[l] * y[l];
        imaginary[l] = a * y[l] + imaginary[l] * x[l];
      });
    }
  }
};

/// For each set and term.
struct TotalRuns {
  Series series;
  std::int64_t runs;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const auto term = static_cast<int>(item % series.terms());
    if (term / series.width + term % series.width >= series.orders) return;
    const Complex* parts = series.partial + (item - term) * runs + term;
    Complex sum{0, 0};
    for (std::int64_t r = 0; r < runs; ++r) {
      const Complex part = parts[r * series.terms()];
      sum = {sum.real + part.real, sum.imaginary + part.imaginary};
    }
    series.coefficients[item] = {series.gains[term] * sum.real, series.gains[term] * sum.imaginary};
  }
};

/// For each set, order and row of a grid: what the cells of that row have in common.
struct SumOnRings {
  Series series;
  GridCells grid;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const auto row = static_cast<int>(item % grid.rows);
    const auto m = static_cast<int>(item / grid.rows % series.orders);
    const std::int64_t set = item / grid.rows / series.orders;
    const double twice[1] = {2 * grid.latitude(row).sine};
    double real[1];
    double imaginary[1];
    series.sum_order(set, m, twice, real, imaginary);
    series.on_rings[(set * grid.rows + row) * series.orders + m] = {real[0], imaginary[0]};
  }
};

/// The series at a packet of targets, by Horner's rule in x - i y.
template <class Exec>
struct Synthesize {
  static constexpr int lanes = PacketOn<Exec>::lanes;

  Series series;
  Targets targets;
  double* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t set = item * lanes / targets.padded;
    const std::int64_t first = item * lanes - set * targets.padded;
    const bool on_grid = targets.points == nullptr;
    double x[lanes];
    double y[lanes];
    double twice[lanes];
    const Complex* ring[lanes] = {};
    for (int l = 0; l < lanes; ++l) {
      const SpherePoint p = targets.at(set, first + l);
      x[l] = p.x, y[l] = p.y, twice[l] = 2 * p.z;
      if (!on_grid) continue;
      const int row = static_cast<int>(targets.real(first + l)) / targets.grid.columns;
      ring[l] = series.on_rings + (set * targets.grid.rows + row) * series.orders;
    }
    double real[lanes] = {};
    double imaginary[lanes] = {};
    for (int m = series.orders - 1; m >= 0; --m) {
      double a[lanes];
      double b[lanes];
      if (!on_grid) {
        series.sum_order(set, m, twice, a, b);
      } else if (ring[0] == ring[lanes - 1]) {
        const Complex term = ring[0][m];
        for_lanes<lanes>([&](int l) { a[l] = term.real, b[l] = term.imaginary; });
      } else {
        for (int l = 0; l < lanes; ++l) a[l] = ring[l][m].real, b[l] = ring[l][m].imaginary;
      }
      for_lanes<lanes>([&](int l) {
        const double last = real[l];
        real[l] = a[l] + last * x[l] + imaginary[l] * y[l];
        imaginary[l] = b[l] + imaginary[l] * x[l] - last * y[l];
      });
    }
    for (int l = 0; l < lanes; ++l) sums[item * lanes + l] = real[l];
  }
};

}  // namespace sheaf::detail
