// Highest-density regions.

#include <algorithm>
#include <cmath>

#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/kde/detail/contours.hpp"
#include "sheaf/solvers/kde/detail/supports.hpp"

namespace sheaf {
namespace {

constexpr double radians = detail::radians_per_degree;

/// Nodes that cover a box. They are among those of a grid of the whole sphere that has nodes at the
/// poles and on longitude 180, where polygons are cut.
struct Lattice {
  std::int64_t bands;             ///< The steps from pole to pole.
  std::int64_t around;            ///< The steps round a parallel.
  std::int64_t first_row = 0;     ///< From the north pole.
  std::int64_t first_column = 0;  ///< From longitude -180.
  std::int64_t rows = 0;
  std::int64_t columns = 0;

  /// Nodes are at most `step` degrees apart.
  Lattice(const KdeBounds& box, double step)
      : bands(std::llround(std::ceil(180 / step))),
        around(std::max<std::int64_t>(
            360, std::llround(std::ceil(
                     360 / step * std::cos(std::clamp(0.0, box.south, box.north) * radians))))) {
    first_row = std::llround(std::floor((90 - box.north) / 180 * bands));
    rows = std::llround(std::ceil((90 - box.south) / 180 * bands)) - first_row + 1;
    first_column = std::llround(std::floor((box.west + 180) / 360 * around));
    columns = std::llround(std::ceil((box.east + 180) / 360 * around)) - first_column + 1;
    if (columns >= around) first_column = 0, columns = around;
    first_column = (first_column % around + around) % around;
  }

  [[nodiscard]] double nodes() const { return static_cast<double>(rows) * columns; }
  [[nodiscard]] bool wraps() const { return columns == around; }
  [[nodiscard]] double latitude(double row) const { return 90 - (first_row + row) * 180 / bands; }
  [[nodiscard]] double longitude(double column) const {
    return (first_column + column) * 360 / around - 180;
  }
  /// Its cells are centred on the nodes, and so may reach past a pole.
  [[nodiscard]] KdeGrid grid() const {
    return {
        static_cast<int>(rows), static_cast<int>(columns),
        KdeBounds{latitude(rows - 0.5), latitude(-0.5), longitude(-0.5), longitude(columns - 0.5)}};
  }
  [[nodiscard]] double area(std::int64_t row) const {
    const double top = std::min(latitude(row - 0.5), 90.0) * radians;
    const double bottom = std::max(latitude(row + 0.5), -90.0) * radians;
    return 4 * std::numbers::pi / around * std::cos((top + bottom) / 2) *
           std::sin((top - bottom) / 2);
  }
};

/// The mass and area above a level. The density is taken to slope across each cell, since counting
/// whole cells would be far less accurate.
class Levels {
 public:
  void add(const Lattice& lattice, const double* density) {
    const std::int64_t width = lattice.columns;
    for (std::int64_t row = 0; row < lattice.rows; ++row) {
      const double area = lattice.area(row);
      const double* own = &density[row * width];
      const double* above = row > 0 ? own - width : own;
      const double* below = row + 1 < lattice.rows ? own + width : own;
      for (std::int64_t c = 0; c < width; ++c) {
        const std::int64_t west = c > 0 ? c - 1 : lattice.wraps() ? width - 1 : c;
        const std::int64_t east = c + 1 < width ? c + 1 : lattice.wraps() ? 0 : c;
        const double half = std::hypot(own[east] - own[west], below[c] - above[c]) / 4;
        const double mean =
            own[c] + (own[east] + own[west] + below[c] + above[c] - 4 * own[c]) / 24;
        if (mean == 0) continue;
        cells_.push_back({mean, std::clamp(half, 1e-12 * mean, mean), area});
        total_ += area * mean;
        highest_ = std::max(highest_, mean + cells_.back().half_range);
      }
    }
  }

  [[nodiscard]] double total() const { return total_; }

  /// By bisection. Cells that are wholly on one side of the bracket drop out.
  [[nodiscard]] KdeRegion holding(double mass) const {
    std::vector<Cell> open = cells_;
    Part settled;
    Part all;
    double low = 0;
    double high = highest_;
    for (int i = 0; i < 200 && high - low > 1e-15 * high; ++i) {
      const double level = (low + high) / 2;
      all = settled;
      for (const Cell& cell : open) all.add(cell, level);
      (all.mass > mass * total_ ? low : high) = level;
      std::erase_if(open, [&](const Cell& cell) {
        if (cell.value - cell.half_range < high) return cell.value + cell.half_range <= low;
        settled.add(cell, high);
        return true;
      });
    }
    return {mass, high, all.area};
  }

 private:
  struct Cell {
    double value;
    double half_range;
    double area;
  };

  struct Part {
    double mass = 0;
    double area = 0;

    void add(const Cell& cell, double level) {
      const double share = std::clamp(0.5 + (cell.value - level) / (2 * cell.half_range), 0.0, 1.0);
      area += cell.area * share;
      mass += cell.area * share * (cell.value + cell.half_range * (1 - share));
    }
  };

  std::vector<Cell> cells_;
  double total_ = 0;
  double highest_ = 0;
};

/// The lattice on each side of longitude 180 that it reaches. Both have the nodes on that.
std::vector<detail::NodeField> sheets_of(const Lattice& lattice, const double* density) {
  std::vector<detail::NodeField> sheets;
  const std::int64_t last = lattice.wraps() ? lattice.columns : lattice.columns - 1;
  const std::int64_t cut = std::min(lattice.around - lattice.first_column, last);
  for (const auto& [from, to] : {std::pair<std::int64_t, std::int64_t>(0, cut), {cut, last}}) {
    if (from == to) continue;
    detail::NodeField& sheet = sheets.emplace_back();
    for (std::int64_t c = from; c <= to; ++c)
      sheet.x.push_back(lattice.longitude(from == 0 ? c : c - lattice.around));
    for (std::int64_t row = lattice.rows - 1; row >= 0; --row) {
      sheet.y.push_back(lattice.latitude(row));
      for (std::int64_t c = from; c <= to; ++c)
        sheet.values.push_back(density[row * lattice.columns + c % lattice.columns]);
    }
  }
  return sheets;
}

/// A lattice for each support, and the density at their nodes, one lattice after another.
struct Survey {
  std::vector<Lattice> lattices;
  double coarseness = 1.0 / 16;  ///< The step, in deviations.
  std::vector<double> density;

  /// Beyond four nodes to a deviation, more are taken only if they are cheap. It gives up at half a
  /// node.
  explicit Survey(const std::vector<detail::Support>& supports) {
    for (; coarseness <= 2; coarseness *= 1.1) {
      lattices.clear();
      double nodes = 0;
      for (const auto& [box, deviation] : supports)
        nodes += lattices.emplace_back(box, std::clamp(coarseness * deviation, 1e-10, 1.0)).nodes();
      if (nodes <= (coarseness < 0.25 ? 3e5 : 4e6)) return;
    }
    lattices.clear();
  }

  void measure(const detail::KdeEngine& engine, const KdeKernel& kernel, const Monitor& monitor) {
    KdeOptions options{kernel, lattices[0].grid()};
    std::array<std::vector<double>, 2> nodes;
    if (lattices.size() > 1) {
      for (const Lattice& lattice : lattices) {
        for (std::int64_t node = 0; node < lattice.rows * lattice.columns; ++node) {
          const auto [row, column] = std::div(node, lattice.columns);
          nodes[0].push_back(lattice.latitude(row));
          nodes[1].push_back(std::remainder(lattice.longitude(column), 360));
        }
      }
      options.points = {nodes[0], nodes[1]};
    }
    detail::require_estimate_memory(
        engine.space, engine.rows,
        {kernel, {options.grid.latitudes, options.grid.longitudes}, options.points});
    density = detail::analytic_density(engine, options, false, monitor);
  }

  /// Calls visit(lattice, its density).
  template <class Visit>
  void for_each(const Visit& visit) const {
    const double* own = density.data();
    for (const Lattice& lattice : lattices) {
      visit(lattice, own);
      own += lattice.rows * lattice.columns;
    }
  }
};

}  // namespace

KdeRegions SphericalKde::regions(const KdeKernel& kernel, std::span<const double> masses,
                                 const Monitor& monitor) const {
  detail::check_kernel(kernel);
  for (std::int64_t k = 0; k < std::ssize(masses); ++k) {
    if (!(masses[k] > 0 && masses[k] < 1)) {
      throw DataError(
          "regions", {k},
          "a region's mass must be between 0 and 1, not " + detail::shortest(masses[k]));
    }
  }
  KdeRegions found;
  if (masses.empty()) return found;
  if (kernel.type == KdeKernel::Type::von_mises_fisher && kernel.kappa < 1e-6) {
    found.failure = "the density is flat, so no region is highest";
    return found;
  }
  Survey survey(detail::supports_of(*engine_, kernel, width_factors(kernel, monitor)));
  if (!survey.lattices.empty()) survey.measure(*engine_, kernel, monitor);
  Levels levels;
  std::vector<detail::NodeField> sheets;
  survey.for_each([&](const Lattice& lattice, const double* density) {
    levels.add(lattice, density);
    std::ranges::move(sheets_of(lattice, density), std::back_inserter(sheets));
  });
  const std::string coarse = "the kernel is narrow for so many rows so far apart: ";
  if (!(std::abs(levels.total() - 1) < 0.05)) {
    found.failure = coarse +
                    "4 million nodes cannot resolve its regions. Use a wider kernel, or a part of "
                    "the data";
    return found;
  }
  if (survey.coarseness > 0.5) {
    found.notes.push_back(
        {"coarse_regions",
         coarse + "the regions' levels and areas may be out by several per cent"});
  }
  for (const double mass : masses) {
    detail::report(monitor, "regions", static_cast<double>(found.regions.size()) / masses.size());
    KdeRegion& region = found.regions.emplace_back(levels.holding(mass));
    for (const detail::NodeField& sheet : sheets)
      std::ranges::move(detail::polygons_above(sheet, region.level),
                        std::back_inserter(region.polygons));
    if (region.polygons.empty()) {
      found.notes.push_back({"region_not_outlined", "the region of mass " + detail::shortest(mass) +
                                                        " is too small to have an outline"});
    }
  }
  return found;
}

}  // namespace sheaf
