#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "problems/kde/kde.hpp"
#include "report/chart.hpp"
#include "report/part_maps.hpp"
#include "report/words.hpp"

namespace sheaf::drivers::kde {
namespace {

std::vector<bool> significant(const std::vector<double>& p_values) {
  std::vector<bool> cells(p_values.size());
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = p_values[i] <= 0.05;
  return cells;
}

/// Returns a sentence for the caption.
std::string outline_significant(report::GlobeMap& map, const std::vector<double>& p_cell,
                                const std::vector<double>& p_global) {
  if (p_cell.empty()) return "";
  map.regions = {{"p ≤ 0.05 anywhere (p_global)", significant(p_global), false},
                 {"p ≤ 0.05 in that cell (p_cell)", significant(p_cell), true}};
  return " By chance alone, 5% of the cells have p ≤ 0.05 in that cell.";
}

/// Without the edges that only cut a region, along longitude 180 or a pole.
report::GlobeMap::Contour contour_of(const KdeRegion& region) {
  report::GlobeMap::Contour contour{fmt::format("{:.6g}% of the density", 100 * region.mass)};
  for (const KdeRegion::Polygon& polygon : region.polygons) {
    for (const KdeRegion::Ring& ring : polygon) {
      for (std::size_t k = 0; k < ring.size(); ++k) {
        const auto& a = ring[k];
        const auto& b = ring[(k + 1) % ring.size()];
        if ((std::abs(a[0]) != 180 || b[0] != a[0]) && (std::abs(a[1]) != 90 || b[1] != a[1]))
          contour.segments.push_back({a, b});
      }
    }
  }
  return contour;
}

constexpr std::size_t most_marks = 10;

void add_features(report::GlobeMap& map, const Features& features) {
  const std::vector<KdeMode>& modes = features.modes.modes;
  for (std::size_t k = 0; k < std::min(modes.size(), most_marks); ++k)
    map.marks.push_back({modes[k].latitude, modes[k].longitude, std::to_string(k)});
  for (const KdeRegion& region : features.regions) map.contours.push_back(contour_of(region));
}

/// The latitudes and longitudes of some rows. If `folded`, none has a negative latitude.
std::array<std::vector<double>, 2> some_rows(const KdeData& data, bool folded) {
  std::array<std::vector<double>, 2> dots;
  const std::int64_t rows = std::ssize(data.directions[0]);
  for (std::int64_t row = 0; row < rows; row += rows / 2000 + 1) {
    const auto [latitude, longitude] = degrees_of(data.directions, row);
    const bool turn = folded && latitude < 0;
    dots[0].push_back(turn ? -latitude : latitude);
    dots[1].push_back(turn ? longitude + 180 : longitude);
  }
  return dots;
}

/// Whether the lower hemisphere shows all of the estimate's grid.
bool fits_a_net(const Estimate& estimate) {
  return estimate.oriented && estimate.data.axial && !estimate.options.grid.bounds;
}

/// In a comparison, the difference leads instead.
report::Place leads(const run::Job& job, bool wanted) {
  const bool compared = job.input.has("compare") && !job.input.has("evaluate");
  return wanted && !compared ? report::Place::main : report::Place::body;
}

report::Html draw_on(const Estimate& estimate, const report::GlobeMap& map) {
  if (fits_a_net(estimate)) return report::draw_stereonet(map, report::Hemisphere::lower_of_globe);
  const KdeGrid& grid = estimate.options.grid;
  if (!grid.bounds) return report::draw(map);
  const KdeBounds& box = *grid.bounds;
  return report::draw_box(map, {box.south, box.north, box.west, box.west + box.width()});
}

}  // namespace

void draw_map(run::Job& job, const Estimate& estimate, const Features& features) {
  const KdeResult& result = estimate.result;
  const KdeGrid& grid = estimate.options.grid;
  report::GlobeMap map{grid.latitudes, grid.longitudes, result.density};
  const std::string caption = fmt::format(
      "Per steradian{}. Numbers mark the highest modes, from 0, and dots the data, thinned where "
      "they crowd.{}",
      grid.bounds ? "" : ", on an equal-area map",
      outline_significant(map, result.p_cell, result.p_global));
  add_features(map, features);
  for (std::size_t k = 0;
       features.modes.modes.empty() && k < std::min(result.modes.size(), most_marks); ++k) {
    const auto [latitude, longitude] = degrees_of(estimate.options, result.modes[k]);
    map.marks.push_back({latitude, longitude, std::to_string(k)});
  }
  const auto dots = some_rows(estimate.data, fits_a_net(estimate));
  map.dots_latitude = dots[0];
  map.dots_longitude = dots[1];
  job.report.add_figure("Density", draw_on(estimate, map), caption, leads(job, !estimate.oriented));
}

void draw_stereonets(run::Job& job, const SphericalKde& kde, const KdeData& data,
                     const KdeKernel& kernel, const Features& features) {
  const auto dots = some_rows(data, data.axial);
  for (const bool lower : {true, false}) {
    if (!lower && (data.axial || std::ranges::min(data.directions[0]) >= 0)) return;
    const KdeGrid grid{120, 480, KdeBounds{lower ? 0.0 : -90, lower ? 90.0 : 0, 0, 360}};
    const KdeResult result = kde.estimate({kernel, grid}, job.monitor());
    report::GlobeMap map{grid.latitudes, grid.longitudes, result.density};
    add_features(map, features);
    map.dots_latitude = dots[0];
    map.dots_longitude = dots[1];
    job.report.add_figure(
        lower ? "Stereonet" : "Stereonet of the upward directions",
        report::draw_stereonet(map, lower ? report::Hemisphere::lower : report::Hemisphere::upper),
        fmt::format(
            "The density per steradian, on an equal-area net of the {} hemisphere. Dots are "
            "the lines, or the planes' poles, thinned where they crowd.",
            lower ? "lower" : "upper"),
        leads(job, lower));
  }
}

void draw_comparison(run::Job& job, const Estimate& estimate, const KdeDifference& difference) {
  const KdeOptions& options = estimate.options;
  std::vector<double> values(difference.first.size());
  std::ranges::transform(difference.first, difference.second, values.begin(), std::minus());
  if (options.points.empty()) {
    report::GlobeMap map{options.grid.latitudes, options.grid.longitudes, values};
    const std::string caption =
        "The data's density less that of the second sample, per steradian." +
        outline_significant(map, difference.p_cell, difference.p_global);
    job.report.add_figure("Difference of the densities", draw_on(estimate, map), caption,
                          report::Place::main);
  }
  const double greatest = std::abs(values[difference.greatest]);
  job.report.add_figure(
      "The greatest difference by chance",
      report::draw(report::null_distribution("greatest difference", difference.null_maxima,
                                             "the samples", greatest)),
      fmt::format(
          "The samples differ by {}. The p-value is the share of permutations that reach that.",
          report::number(greatest, 3)));
}

void draw_null(run::Job& job, const KdeResult& result) {
  if (result.null_maxima.empty()) return;
  const double peak = std::ranges::max(result.density);
  const report::Chart chart =
      report::null_distribution("highest density", result.null_maxima, "the data", peak);
  job.report.add_figure(
      "The highest peak by chance", report::draw(chart),
      fmt::format(
          "The data’s peak is {}. Its p-value is the share of uniform replicates that reach that.",
          report::number(peak, 3)));
}

void draw_scores(run::Job& job, const KdeCrossValidation& search) {
  const bool angles = search.kernel.type == KdeKernel::Type::epanechnikov;
  report::Series series;
  const double floor =
      std::min(search.score, -std::log(4 * std::numbers::pi)) - 1;  // below a flat density's
  for (std::size_t k = 0; k < search.tried.size(); ++k) {
    if (search.tried[k] == 0 || !(search.scores[k] > floor)) continue;
    series.x.push_back(angles ? search.tried[k] : std::log10(search.tried[k]));
    series.y.push_back(search.scores[k]);
  }
  job.report.add_figure("Cross-validation",
                        report::draw({angles ? "bandwidth (degrees)" : "log10 kappa",
                                      "leave-one-out mean log density",
                                      false,
                                      {series}}),
                        "The width with the highest score is used.");
}

}  // namespace sheaf::drivers::kde
