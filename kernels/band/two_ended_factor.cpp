#include <algorithm>
#include <cmath>
#include <vector>

#include "sheaf/kernels/band/detail/band_factor.hpp"
#include "sheaf/kernels/dense/detail/lapack.hpp"

namespace sheaf::detail {
namespace {

constexpr int step = 4;

bool is_pivot(double value) { return value > 0 && value < HUGE_VAL; }

/// One band in LAPACK's storage. Once factored, its diagonal holds reciprocals.
struct Band {
  double* data;
  std::int64_t half;
  std::int64_t size;

  [[nodiscard]] double* column(std::int64_t j) const { return data + j * (half + 1); }

  [[nodiscard]] bool eliminate_one(std::int64_t j) const {
    double* own = column(j);
    if (!is_pivot(own[0])) return false;
    const double inverse = own[0] = 1 / std::sqrt(own[0]);
    const std::int64_t below = std::min(half, size - 1 - j);
    for (std::int64_t r = 1; r <= below; ++r) own[r] *= inverse;
    for (std::int64_t t = 1; t <= below; ++t) {
      double* later = column(j + t) - t;
      for (std::int64_t r = t; r <= below; ++r) later[r] -= own[r] * own[t];
    }
    return true;
  }

  /// Factors `step` columns, and leaves them in `panel` with their rows aligned. Returns how many
  /// had a positive pivot.
  int factor_panel(std::int64_t j, double* KOKKOS_RESTRICT panel) const {
    const std::int64_t height = half + step;
    for (int c = 0; c < step; ++c) {
      double* KOKKOS_RESTRICT own = column(j + c);
      for (int k = 0; k < c; ++k) {
        const double* earlier = panel + k * height + c;
        const double weight = earlier[0];
#pragma omp simd
        for (std::int64_t r = 0; r <= half; ++r) own[r] -= earlier[r] * weight;
      }
      if (!is_pivot(own[0])) return c;
      const double inverse = 1 / std::sqrt(own[0]);
#pragma omp simd
      for (std::int64_t r = 0; r <= half; ++r) panel[c * height + c + r] = own[r] *= inverse;
      own[0] = inverse;
    }
    return step;
  }

  void subtract_panel(std::int64_t j, const double* panel) const {
    const std::int64_t height = half + step;
    const double* p0 = panel;
    const double* p1 = p0 + height;
    const double* p2 = p1 + height;
    const double* p3 = p2 + height;
    for (std::int64_t t = step; t < height; ++t) {
      double* later = column(j + t) - t;
      const double w0 = p0[t];
      const double w1 = p1[t];
      const double w2 = p2[t];
      const double w3 = p3[t];
#pragma omp simd
      for (std::int64_t r = t; r < height; ++r)
        later[r] = later[r] - p0[r] * w0 - p1[r] * w1 - p2[r] * w2 - p3[r] * w3;
    }
  }

  /// Eliminates some columns. Returns the first whose pivot is not positive, or -1.
  [[nodiscard]] std::int64_t eliminate(std::int64_t j, std::int64_t end) const {
    if (half >= 2 * step) {
      std::vector<double> panel(step * (half + step));
      for (; j + step <= std::min(end, size - half); j += step) {
        if (const int done = factor_panel(j, panel.data()); done < step) return j + done;
        subtract_panel(j, panel.data());
      }
    }
    for (; j < end; ++j) {
      if (!eliminate_one(j)) return j;
    }
    return -1;
  }

  // In these, the band's row j is x[Stride * j]. Each stretch of columns serves all the right-hand
  // sides while it is in cache.

  /// Leaves the rows from `end` on as they are, unless `reach` is further.
  template <int Stride>
  void forward(const Columns<double>& all, std::int64_t begin, std::int64_t end,
               std::int64_t reach) const {
    for (; begin < end; begin += stretch()) {
      for (int c = 0; c < all.count; ++c) {
        for (std::int64_t j = begin; j < std::min(begin + stretch(), end); ++j) {
          const double* own = column(j);
          double* x = all[c] + Stride * j;
          const double solved = x[0] *= own[0];
          const std::int64_t below = std::min(half, reach - 1 - j);
#pragma omp simd
          for (std::int64_t r = 1; r <= below; ++r) x[Stride * r] -= own[r] * solved;
        }
      }
    }
  }

  template <int Stride>
  void backward(const Columns<double>& all, std::int64_t begin, std::int64_t end) const {
    for (; end > begin; end -= stretch()) {
      for (int c = 0; c < all.count; ++c) {
        for (std::int64_t j = end - 1; j >= std::max(end - stretch(), begin); --j) {
          const double* own = column(j);
          double* x = all[c] + Stride * j;
          const std::int64_t below = std::min(half, size - 1 - j);
          // The latest rows go last and singly, so that the rest of the sum need not wait for them.
          const std::int64_t latest = std::min<std::int64_t>(below, 4);
          double sum = 0;
#pragma omp simd reduction(+ : sum)
          for (std::int64_t r = latest + 1; r <= below; ++r) sum += own[r] * x[Stride * r];
          for (std::int64_t r = latest; r > 0; --r) sum += own[r] * x[Stride * r];
          x[0] = (x[0] - sum) * own[0];
        }
      }
    }
  }

  [[nodiscard]] std::int64_t stretch() const { return 1 + 16384 / (half + 1); }
};

/// It depends on no count of threads, so neither does the answer.
std::int64_t middle_of(const BandShape& shape) {
  const std::int64_t half = shape.half_bandwidth;
  const bool splits =
      shape.systems == 1 && half <= widest_own_band && shape.rows >= 8 * half + 2048;
  return splits ? (shape.rows - half) / 2 : shape.rows;
}

Band top_of(const TwoEndedFactor::Slots& slots) {
  return {slots.data, slots.half, slots.middle + slots.half};
}

Band bottom_of(const TwoEndedFactor::Slots& slots) {
  const Band top = top_of(slots);
  return {top.column(top.size), slots.half, slots.rows - slots.middle};
}

Band system_of(const TwoEndedFactor::Slots& slots, const BandShape& shape, std::int64_t system) {
  const std::int64_t size = shape.rows / shape.systems;
  return {slots.data + system * size * (slots.half + 1), slots.half, size};
}

/// Calls work(item, some columns of x) for each item, with the columns shared among spare threads.
template <class Work>
void for_each_with_columns(const Host& exec, std::int64_t items, Columns<double> x,
                           const Work& work) {
  const std::int64_t groups = std::clamp<std::int64_t>(exec.concurrency() / items, 1, x.count);
  Kokkos::parallel_for(
      "sheaf::BandCholesky::solve", Range<Host>(exec, 0, items * groups), [&](std::int64_t task) {
        const auto first = static_cast<int>(task % groups * x.count / groups);
        Columns<double> some = x;
        some.data = x[first];
        some.count = static_cast<int>((task % groups + 1) * x.count / groups) - first;
        work(task / groups, some);
      });
}

Columns<double> from_row(Columns<double> x, std::int64_t row) {
  x.data += row;
  return x;
}

}  // namespace

TwoEndedFactor::TwoEndedFactor(const Host& exec, const BandShape& shape)
    : shape_(shape), slots_{nullptr, shape.rows, shape.half_bandwidth, middle_of(shape)} {
  if (slots_.half > widest_own_band) check_band_size(shape.rows / shape.systems, slots_.half);
  const std::int64_t columns = shape.rows + (slots_.middle < shape.rows ? slots_.half : 0);
  band_ = zeros<double>(exec, "sheaf::BandCholesky::band", columns * (slots_.half + 1));
  slots_.data = band_.data();
}

double TwoEndedFactor::bytes(const BandShape& shape) {
  return 8 * static_cast<double>(shape.rows) * (static_cast<double>(shape.half_bandwidth) + 1);
}

std::int64_t TwoEndedFactor::factor(const Host& exec) const {
  const std::int64_t rows = slots_.rows;
  const std::int64_t half = slots_.half;
  if (half > widest_own_band) {
    for (std::int64_t s = 0; s < shape_.systems; ++s) {
      const Band band = system_of(slots_, shape_, s);
      if (const std::int64_t row = factor_band({band.data, band.column(band.size)}, half))
        return s * band.size + row - 1;
      for (std::int64_t j = 0; j < band.size; ++j) {
        if (!is_pivot(*band.column(j))) return s * band.size + j;
        *band.column(j) = 1 / *band.column(j);
      }
    }
    return -1;
  }

  const bool split = slots_.middle < rows;
  std::int64_t failed = 0;
  Kokkos::parallel_reduce(
      "sheaf::BandCholesky::factor", Range<Host>(exec, 0, split ? 2 : shape_.systems),
      [&](std::int64_t part, std::int64_t& least) {
        const Band band = !split      ? system_of(slots_, shape_, part)
                          : part == 0 ? top_of(slots_)
                                      : bottom_of(slots_);
        const std::int64_t j = band.eliminate(0, band.size - (split ? half : 0));
        if (j >= 0)
          least = std::min(least, split && part == 1 ? rows - 1 - j : part * band.size + j);
      },
      Kokkos::Min<std::int64_t>(failed));
  if (failed < rows) return failed;
  if (!split) return -1;

  const Band top = top_of(slots_);
  const Band bottom = bottom_of(slots_);
  for (std::int64_t j = slots_.middle; j < top.size; ++j) {
    for (std::int64_t i = j; i < top.size; ++i) slots_(i, j) += bottom.column(rows - 1 - i)[i - j];
  }
  return top.eliminate(slots_.middle, top.size);
}

void TwoEndedFactor::solve(const Host& exec, Columns<double> x) const {
  const std::int64_t middle = slots_.middle;
  const std::int64_t last = slots_.rows - 1;
  if (middle > last) {
    return for_each_with_columns(
        exec, shape_.systems, x, [&](std::int64_t s, Columns<double> some) {
          const Band band = system_of(slots_, shape_, s);
          band.forward<1>(from_row(some, s * band.size), 0, band.size, band.size);
          band.backward<1>(from_row(some, s * band.size), 0, band.size);
        });
  }

  const Band top = top_of(slots_);
  const Band bottom = bottom_of(slots_);
  const std::int64_t lower = bottom.size - bottom.half;  // the rows below the separator
  for_each_with_columns(exec, 2, x, [&](std::int64_t part, Columns<double> some) {
    part == 0 ? top.forward<1>(some, 0, middle, top.size)
              : bottom.forward<-1>(from_row(some, last), 0, lower, lower);
  });
  // Both ends reach the separator, so the bottom's share of it has waited until now.
  for (int c = 0; c < x.count; ++c) {
    for (std::int64_t j = lower - bottom.half; j < lower; ++j) {
      for (std::int64_t r = lower - j; r <= bottom.half; ++r)
        x[c][last - j - r] -= bottom.column(j)[r] * x[c][last - j];
    }
  }
  top.forward<1>(x, middle, top.size, top.size);
  top.backward<1>(x, middle, top.size);
  for_each_with_columns(exec, 2, x, [&](std::int64_t part, Columns<double> some) {
    part == 0 ? top.backward<1>(some, 0, middle)
              : bottom.backward<-1>(from_row(some, last), 0, lower);
  });
}

}  // namespace sheaf::detail
