#include <algorithm>
#include <utility>

#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf::detail {

std::int64_t highest(std::span<const double> density) {
  const double bar = std::ranges::max(density) * (1 - density_tie);
  return std::ranges::find_if(density, [&](double value) { return value >= bar; }) -
         density.begin();
}

std::vector<std::int64_t> find_modes(std::span<const double> density, const KdeGrid& grid,
                                     bool axial) {
  const std::int64_t width = grid.longitudes;
  const auto beats = [&](std::int64_t other, std::int64_t cell) {
    return density[other] > density[cell] * (other < cell ? 1 - density_tie : 1 + density_tie);
  };
  std::vector<std::int64_t> modes;
  for (std::int64_t row = 0; row < grid.latitudes; ++row) {
    // All the cells of a polar row meet at the pole.
    const bool polar = row == 0 || row == grid.latitudes - 1;
    const std::int64_t only = polar ? highest(density.subspan(row * width, width)) : -1;
    for (std::int64_t column = 0; column < width; ++column) {
      const std::int64_t cell = row * width + column;
      if (axial && 2 * cell >= grid.cells()) break;
      const std::int64_t west = column == 0 ? width - 1 : column - 1;
      const std::int64_t east = column == width - 1 ? 0 : column + 1;
      bool mode = density[cell] > 0 && (!polar || column == only);
      for (std::int64_t r = std::max<std::int64_t>(row - 1, 0);
           mode && r <= std::min<std::int64_t>(row + 1, grid.latitudes - 1); ++r) {
        for (const std::int64_t c : {west, column, east})
          mode = mode && !beats(r * width + c, cell);
      }
      if (mode) modes.push_back(cell);
    }
  }
  std::ranges::sort(modes, std::greater(), [&](std::int64_t cell) { return density[cell]; });
  for (auto first = modes.begin(); first != modes.end();) {  // equals go in the grid's order
    const double bar = density[*first] * (1 - density_tie);
    const auto end =
        std::find_if(first, modes.end(), [&](std::int64_t cell) { return density[cell] < bar; });
    std::sort(std::exchange(first, end), end);
  }
  return modes;
}

}  // namespace sheaf::detail
