#pragma once

// The passes over a covariance matrix: filling it, and contracting its derivatives.

#include <algorithm>

#include "sheaf/kernels/detail/allocate.hpp"
#include "sheaf/solvers/gp/detail/covariance_functions.hpp"

namespace sheaf::detail {

/// Arrays with an entry per point are padded to a multiple of this.
inline constexpr int point_padding = 32;

inline std::int64_t padded(std::int64_t count) {
  return ceil_div(count, point_padding) * point_padding;
}

/// A kernel in the space's memory.
template <class Exec>
class StoredKernel {
 public:
  explicit StoredKernel(const Exec& exec) : exec_(exec) {}

  void set(const FlatKernel& kernel) {
    store(kernel.steps, steps_);
    store(kernel.axes, axes_);
    if (!kernel.tables.empty()) store(kernel.tables, tables_);
  }

  [[nodiscard]] KernelArrays arrays() const {
    return {steps_.data(), axes_.data(), tables_.data(), steps_.extent_int(0)};
  }

 private:
  template <class T>
  void store(const std::vector<T>& items, Vector<Exec, T>& view) const {
    if (view.size() != items.size()) view = allocate<T>(exec_, "sheaf::Gp::kernel", items.size());
    Kokkos::deep_copy(exec_, view, as_view(std::span(items)));
  }

  Exec exec_;
  Vector<Exec, KernelStep> steps_;
  Vector<Exec, KernelAxis> axes_;
  Vector<Exec> tables_;
};

/// Cuts a matrix into work items. On the host one is a column, whose lanes run down it. On a device
/// one is a few entries of a row, so that neighbouring threads touch neighbouring addresses.
template <class Exec>
struct CovarianceItems {
  static constexpr bool down = is_host<Exec>;
  static constexpr int lanes = down ? point_padding : 8;
  using Pairs = PointPairs<lanes>;

  KernelArrays kernel;
  DenseBlock row_points;
  DenseBlock column_points;
  DenseBlock matrix;
  bool lower;  ///< The matrix starts on a diagonal, and nothing above that is wanted.

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t count() const {
    return down ? matrix.columns : matrix.rows * ceil_div(matrix.columns, lanes);
  }

  /// Lane l is the entry between points `one` and `first + l`.
  struct Run {
    std::int64_t one;
    std::int64_t first;
    int begin;  ///< The lanes that are wanted.
    int end;
    double* entries;
    std::int64_t step;
  };

  /// Calls body(pairs, run) for each run of an item.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void visit(std::int64_t item, const Body& body) const {
    if constexpr (down) {
      for (std::int64_t row = lower ? item / lanes * lanes : 0; row < matrix.rows; row += lanes) {
        body(Pairs(kernel, column_points, item, row_points, row),
             Run{item, row, lower && item > row ? static_cast<int>(item - row) : 0,
                 within(matrix.rows - row), &matrix(row, item), 1});
      }
    } else {
      const std::int64_t row = item % matrix.rows;
      const std::int64_t column = item / matrix.rows * lanes;
      if (lower && column > row) return;
      body(Pairs(kernel, row_points, row, column_points, column),
           Run{row, column, 0,
               within((lower && row < matrix.columns ? row + 1 : matrix.columns) - column),
               &matrix(row, column), matrix.stride});
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static int within(std::int64_t left) {
    return left < lanes ? static_cast<int>(left) : lanes;
  }
};

template <class Exec>
struct FillCovariance {
  using Items = CovarianceItems<Exec>;
  Items items;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    items.visit(item, [](const typename Items::Pairs& pairs, const typename Items::Run run) {
      double values[Items::lanes];
      pairs.evaluate(values);
      SHEAF_LANES
      for (int l = 0; l < Items::lanes; ++l) {
        if (l >= run.begin && l < run.end) run.entries[l * run.step] = values[l];
      }
    });
  }
};

template <class Exec>
void fill_covariance(const Exec& exec, const CovarianceItems<Exec>& items) {
  // Small chunks, dealt in turn, share a triangle evenly among host threads.
  Kokkos::parallel_for("sheaf::Gp::covariance",
                       Range<Exec>(exec, 0, items.count()).set_chunk_size(8),
                       FillCovariance<Exec>{items});
}

/// Sums (alpha alpha' - inverse) / 2 times the derivative of each entry. A worker keeps one row of
/// `shares`, so there are no atomics, and the result is reproducible.
template <class Exec>
struct ContractGradient {
  using Items = CovarianceItems<Exec>;
  static constexpr int spacing = is_host<Exec> ? 16 : 1;  ///< Keeps threads off each other's lines.

  Items items;  ///< Over the inverse.
  const double* row_alpha;
  const double* column_alpha;
  DenseBlock shares;

  KOKKOS_FUNCTION void operator()(std::int64_t worker) const {
    for (std::int64_t slot = 0; slot < shares.columns; ++slot) {
      for (int k = 0; k < spacing; ++k) shares(worker * spacing + k, slot) = 0;
    }
    const auto contract = [&](const typename Items::Pairs& pairs, const typename Items::Run run) {
      double weights[Items::lanes];
      const double own = (Items::down ? column_alpha : row_alpha)[run.one];
      const double* others = (Items::down ? row_alpha : column_alpha) + run.first;
      const std::int64_t diagonal = items.lower ? run.one : -1;
      SHEAF_LANES
      for (int l = 0; l < Items::lanes; ++l) {
        const bool wanted = l >= run.begin && l < run.end;
        weights[l] = wanted ? own * others[l] - run.entries[l * run.step] : 0;
        if (run.first + l == diagonal) weights[l] /= 2;  // the others stand for two entries
      }
      pairs.differentiate([&](int slot, const typename Items::Pairs::Values& slopes) {
        double weighted[Items::lanes];
        for_lanes<Items::lanes>([&](int l) { weighted[l] = weights[l] * slopes[l]; });
        shares(worker * spacing, slot) += sum_lanes(weighted);
      });
    };
    for (std::int64_t item = worker; item < items.count(); item += shares.rows / spacing) {
      items.visit(item, contract);
    }
  }
};

/// A team sums each column, or its squares.
template <class Exec>
struct ColumnSums {
  DenseBlock block;
  bool squares;
  double* sums;

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    const double* column = &block(0, team.league_rank());
    double total = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, block.rows),
        [&](std::int64_t i, double& sum) { sum += squares ? column[i] * column[i] : column[i]; },
        total);
    if (team.team_rank() == 0) sums[team.league_rank()] = total;
  }

  void launch(const Exec& exec) const {
    Kokkos::parallel_for("sheaf::Gp::column_sums",
                         Teams<Exec>(exec, block.columns, is_host<Exec> ? 1 : 256), *this);
  }
};

/// Writes each slot's sum to `sums`. The workspace has at least 1024 doubles for each slot.
template <class Exec>
void contract_gradient(const Exec& exec, const CovarianceItems<Exec>& items,
                       const double* row_alpha, const double* column_alpha,
                       const Vector<Exec>& workspace, std::int64_t slots, double* sums) {
  using Contract = ContractGradient<Exec>;
  const std::int64_t workers =
      std::min<std::int64_t>(is_host<Exec> ? exec.concurrency() : exec.concurrency() / 2,
                             std::ssize(workspace) / slots / Contract::spacing);
  const std::int64_t height = workers * Contract::spacing;
  const DenseBlock shares{workspace.data(), height, slots, height};
  Kokkos::parallel_for("sheaf::Gp::gradient", Range<Exec>(exec, 0, workers).set_chunk_size(1),
                       Contract{items, row_alpha, column_alpha, shares});
  ColumnSums<Exec>{shares, false, sums}.launch(exec);
}

struct PriorVariance {
  KernelArrays kernel;
  DenseBlock points;
  double* variances;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    double value[1];
    PointPairs<1>(kernel, points, i, points, i).evaluate(value);
    variances[i] = value[0];
  }
};

}  // namespace sheaf::detail
