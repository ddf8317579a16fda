#include <algorithm>
#include <cmath>
#include <utility>

#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"
#include "sheaf/solvers/kde/detail/ties.hpp"

namespace sheaf::detail {
namespace {

class Landscape {
 public:
  Landscape(std::span<const double> density, const KdeGrid& grid)
      : density_(density),
        rows_(grid.latitudes),
        width_(grid.longitudes),
        wraps_(grid.width() == 360),
        has_pole_{wraps_ && (!grid.bounds || grid.bounds->north == 90),
                  wraps_ && (!grid.bounds || grid.bounds->south == -90)} {}

  /// The cells that no neighbour tops, highest first. Equals go in the grid's order.
  [[nodiscard]] std::vector<std::int64_t> summits() const {
    std::vector<std::int64_t> found;
    for (std::int64_t row = 0; row < rows_; ++row) {
      const double* own = &density_[row * width_];
      const double* above = row > 0 ? own - width_ : own;
      const double* below = row < rows_ - 1 ? own + width_ : own;
      for (std::int64_t column = 0; column < width_; ++column) {
        const std::int64_t cell = row * width_ + column;
        const double threshold = own[column] * (1 + density_tie);
        // One branch, which is easy to predict, rules out nearly all.
        const double beside = std::max(own[std::max<std::int64_t>(column - 1, 0)],
                                       own[std::min(column + 1, width_ - 1)]);
        if (std::max(beside, std::max(above[column], below[column])) > threshold) continue;
        if (threshold > 0 && !any_around(row, column, [&](std::int64_t other) {
              return density_[other] > threshold;
            })) {
          found.push_back(cell);
        }
      }
    }
    sort_highest_first(found, density_tie, [&](std::int64_t cell) { return density_[cell]; });
    return found;
  }

  /// Claims the cells about a summit that lie less than `dip` of its height below it. Returns false
  /// if they lead to higher ground, or to an earlier claim.
  bool claim(std::int64_t summit, double dip) {
    if (owners_[summit] != 0) return false;
    const double top = density_[summit];
    bool alone = true;
    std::array<bool, 2> pole_passed{};
    const auto enter = [&](std::int64_t cell) {
      if (owners_[cell] == summit + 1 || density_[cell] < top * (1 - dip)) return false;
      if (owners_[cell] != 0 || density_[cell] > top * (1 + density_tie)) {
        alone = false;
      } else {
        owners_[open_.emplace_back(cell)] = static_cast<int>(summit + 1);
      }
      return false;
    };
    for (enter(summit); !open_.empty();) {
      const auto [row, column] = std::div(open_.back(), width_);
      open_.pop_back();
      any_around(row, column, enter);
      // All the cells of a polar row meet at the pole.
      const bool north = row == 0 && has_pole_[0];
      const bool south = row == rows_ - 1 && has_pole_[1];
      if (!(north || south) || std::exchange(pole_passed[north ? 0 : 1], true)) continue;
      for (std::int64_t other = 0; other < width_; ++other) enter(row * width_ + other);
    }
    return alone;
  }

  /// Whether a cell at or beside the summit's antipode is claimed.
  [[nodiscard]] bool mirrors_a_claim(std::int64_t summit) const {
    const auto [row, column] = std::div(summit, width_);
    return any_around(rows_ - 1 - row, (column + width_ / 2) % width_, [&](std::int64_t cell) {
      return owners_[cell] != 0 && owners_[cell] != summit + 1;
    });
  }

 private:
  template <class Test>
  bool any_around(std::int64_t row, std::int64_t column, const Test& test) const {
    const std::int64_t west = column > 0 ? column - 1 : wraps_ ? width_ - 1 : column;
    const std::int64_t east = column < width_ - 1 ? column + 1 : wraps_ ? 0 : column;
    for (std::int64_t r = std::max<std::int64_t>(row - 1, 0); r <= std::min(row + 1, rows_ - 1);
         ++r) {
      if (test(r * width_ + west) || test(r * width_ + column) || test(r * width_ + east))
        return true;
    }
    return false;
  }

  std::span<const double> density_;
  std::int64_t rows_;
  std::int64_t width_;
  bool wraps_;
  std::array<bool, 2> has_pole_;    ///< North and south.
  std::vector<std::int64_t> open_;  ///< Claimed cells whose neighbours are still to be tried.
  std::vector<int> owners_ = std::vector<int>(density_.size());  ///< A summit's cell, plus 1.
};

/// How much lower a ridge can look where it passes between the cells' centres.
double sampling_dip(const KdeOptions& options) {
  const KdeGrid& grid = options.grid;
  const double miss = std::max(grid.height() / grid.latitudes, grid.width() / grid.longitudes) / 2;
  const KdeKernel& kernel = options.kernel;
  const double dip =
      kernel.type == KdeKernel::Type::epanechnikov
          ? 1.5 * std::pow(miss / kernel.bandwidth, 2)  // the kernel, summed along a line
          : kernel.kappa * std::pow(miss * radians_per_degree, 2) / 2;
  return std::clamp(dip, density_tie, 0.25);
}

}  // namespace

std::int64_t highest(std::span<const double> density) {
  const double threshold = std::ranges::max(density) * (1 - density_tie);
  return std::ranges::find_if(density, [&](double value) { return value >= threshold; }) -
         density.begin();
}

std::vector<std::int64_t> find_modes(std::span<const double> density, const KdeOptions& options,
                                     bool axial) {
  Landscape landscape(density, options.grid);
  const double dip = sampling_dip(options);
  const bool mirrored = axial && options.grid.width() == 360 && options.grid.height() == 180;
  std::vector<std::int64_t> modes;
  for (const std::int64_t summit : landscape.summits()) {
    if (landscape.claim(summit, dip) && !(mirrored && landscape.mirrors_a_claim(summit)))
      modes.push_back(summit);
  }
  return modes;
}

}  // namespace sheaf::detail
