#pragma once

// What the sums of a density read: sets of samples, and the targets to sum at.

#include "sheaf/kernels/sphere/detail/sphere_tree.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"
#include "sheaf/solvers/kde/detail/profiles.hpp"

namespace sheaf::detail {

struct Samples {
  SphereSets tree;
  bool shared = false;  ///< The sets have points of their own, but one index and one set of widths.
  const Width* widths = nullptr;  ///< Of an adaptive kernel, in the order of the points.

  /// Sets of `size` points that are in no order, and have no index.
  [[nodiscard]] static Samples unsorted(SpherePoint* points, std::int64_t size) {
    return {{points, nullptr, nullptr, size, size, 0, 0}, true, nullptr};
  }

  [[nodiscard]] KOKKOS_FUNCTION Samples set(std::int64_t index) const {
    Samples one = *this;
    if (shared) {
      one.tree.points += index * tree.padded;
    } else {
      one.tree = tree.set(index);
      if (widths != nullptr) one.widths += index * tree.padded;
    }
    return one;
  }
};

/// A KdeGrid, as a kernel can read it.
struct GridCells {
  double north = 90;
  double height = 180;
  double west = 0;
  double width = 360;
  double centre = 0;  ///< Of column 0, in cells from `west`.
  int rows = 0;
  int columns = 0;

  [[nodiscard]] static GridCells of(const KdeGrid& grid) {
    const KdeBounds bounds = grid.bounds.value_or(KdeBounds{-90, 90, 0, 360});
    return {bounds.north,          grid.height(),  bounds.west,    grid.width(),
            grid.bounds ? 0.5 : 0, grid.latitudes, grid.longitudes};
  }

  [[nodiscard]] KOKKOS_FUNCTION SineCosine latitude(int row) const {
    return of_degrees(north - (row + 0.5) * height / rows);
  }

  /// Its centre, and its area by the midpoint rule.
  KOKKOS_FORCEINLINE_FUNCTION SpherePoint operator[](int cell) const {
    const SineCosine up = latitude(cell / columns);
    const SineCosine east = of_degrees(west + (cell % columns + centre) * width / columns);
    const double area = radians_per_degree * radians_per_degree * height / rows * width / columns;
    return {up.cosine * east.cosine, up.cosine * east.sine, up.sine, area * up.cosine};
  }
};

/// Sorted points, or else a grid's cells in their own order. Sums have `padded` entries for a set.
struct Targets {
  std::int64_t size = 0;
  std::int64_t padded = 0;
  const SpherePoint* points = nullptr;
  std::int64_t stride = 0;  ///< From one set's points to the next, if each has its own.
  SphereSets order{};       ///< Without keys, if they are as given.
  GridCells grid;

  [[nodiscard]] static Targets cells(const KdeGrid& of) {
    return {of.cells(), ceil_div(of.cells(), 32) * 32, nullptr, 0, {}, GridCells::of(of)};
  }
  [[nodiscard]] static Targets sorted(const SphereSets& tree) {
    return {tree.size, tree.padded, tree.points, 0, tree, {}};
  }
  /// Each set is summed at its own samples.
  [[nodiscard]] static Targets own(const SphereSets& tree) {
    return {tree.size, tree.padded, tree.points, tree.padded, tree, {}};
  }

  /// `i` is below `padded`.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION SpherePoint at(std::int64_t set, std::int64_t i) const {
    return points != nullptr ? points[set * stride + i] : grid[static_cast<int>(real(i))];
  }
  /// The target of which `i` is a copy, if it is padding.
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t real(std::int64_t i) const {
    return i < size ? i : size - 1;
  }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t origin(std::int64_t i) const {
    return order.keys == nullptr ? i : order.origin(i);
  }
};

}  // namespace sheaf::detail
