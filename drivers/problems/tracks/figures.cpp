#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "problems/tracks/tracks.hpp"
#include "report/point_map.hpp"

namespace sheaf::drivers::tracks {
namespace {

constexpr std::int64_t most_points_drawn = 20000;
constexpr std::int64_t most_circles = 50;
constexpr std::size_t most_vertices = 400;  ///< Drawn of a line or a ring.
constexpr std::size_t most_outlines = 200;

/// Tracks take turns in order of time, so a step that shares a factor with their number skips some.
std::int64_t step_for(const run::Job& job, std::int64_t count) {
  std::int64_t step = count / most_points_drawn + 1;
  while (std::gcd(step, job.results["tracks"].get<std::int64_t>()) > 1) ++step;
  return step;
}

report::PointMap map_of(const Backdrop& backdrop) {
  const TrackPoints& sample = backdrop.points;
  return {earth_radius, sample.longitude, sample.latitude,
          std::vector<double>(sample.time.size(), NAN)};
}

std::string share(std::int64_t step) { return step == 1 ? "all" : fmt::format("1 in {} of", step); }

void add_outline(const TrackShape::Line& line, bool closed, std::string label,
                 report::PointMap& map) {
  if (map.outlines.size() == most_outlines) return;
  std::vector<std::array<double, 2>> outline;
  for (std::size_t i = 0; i < line.size(); i += line.size() / most_vertices + 1)
    outline.push_back({line[i].longitude, line[i].latitude});
  outline.push_back({line.back().longitude, line.back().latitude});
  if (closed) outline.push_back(outline.front());
  map.outlines.push_back({std::move(outline), std::move(label)});
}

/// Its label goes to its first part.
void add_shape(const TrackShape& shape, std::string label, report::PointMap& map) {
  for (const TrackShape::Polygon& polygon : shape.polygons) {
    for (const TrackShape::Line& ring : polygon)
      add_outline(ring, true, std::exchange(label, ""), map);
  }
  for (const TrackShape::Line& line : shape.lines)
    add_outline(line, false, std::exchange(label, ""), map);
  for (const TrackPlace& point : shape.points) {
    if (std::ssize(map.circles) == 2 * most_circles) break;
    map.circles.push_back(
        {point.longitude, point.latitude, shape.radius, std::exchange(label, "")});
  }
}

/// Of too many shapes, those with hits: the first in a file of countries may be anywhere.
std::vector<std::int64_t> shapes_with_hits(const Query& query, const TrackHits& hits) {
  if (std::ssize(query.search.shapes.shapes()) <= most_circles) return {};
  std::vector<bool> is_hit(query.target_names.size());
  for (const auto target : hits.target) is_hit[target] = true;
  std::vector<std::int64_t> found;
  for (std::int64_t k = 0; k < std::ssize(is_hit) && std::ssize(found) < most_circles; ++k) {
    if (is_hit[k]) found.push_back(k);
  }
  return found;
}

/// Inside polygons every distance is 0, so the times say more, if all hits have one and they
/// differ.
bool is_coloured_by_time(const TrackHits& hits) {
  const std::vector<std::int64_t>& time = hits.points.time;
  return !time.empty() && time.front() != TrackPoints::no_time && time.front() < time.back() &&
         std::ranges::max(hits.distance) == 0;
}

/// Returns a sentence for the caption.
std::string add_hits(const run::Job& job, const TrackHits& hits, report::PointMap& map) {
  if (hits.target.empty()) return "";
  const TrackPoints& points = hits.points;
  const bool by_time = is_coloured_by_time(hits);
  const std::int64_t step = step_for(job, std::ssize(hits.target));
  for (std::int64_t i = 0; i < std::ssize(hits.target); i += step) {
    map.x.push_back(points.longitude[i]);
    map.y.push_back(points.latitude[i]);
    map.values.push_back(by_time ? seconds_between(points.time[0], points.time[i]) / 3600
                                 : hits.distance[i]);
  }
  return fmt::format(" Colour is the {} of {} the hits{}.", by_time ? "time" : "distance in metres",
                     share(step),
                     by_time                                ? ", in hours after the first"
                     : std::ranges::max(hits.distance) == 0 ? ", which is 0 inside a polygon"
                                                            : "");
}

}  // namespace

Backdrop sample_points(const run::Job& job, const TrackStore& store) {
  const std::int64_t step = step_for(job, store.size());
  return {step, store.points(0, (store.size() + step - 1) / step, step)};
}

void draw_map(run::Job& job, const Backdrop& backdrop, const Query& query, const TrackHits& hits) {
  report::PointMap map = map_of(backdrop);
  const std::string colours = add_hits(job, hits, map);
  const std::int64_t targets = std::ssize(query.target_names);
  std::vector<std::int64_t> drawn = shapes_with_hits(query, hits);
  std::string which = fmt::format("{} with hits, of {}", drawn.size(), targets);
  if (drawn.empty()) {
    drawn.resize(std::min(targets, most_circles));
    std::iota(drawn.begin(), drawn.end(), 0);
    which =
        targets > most_circles ? fmt::format("the first {} of {}", most_circles, targets) : "the";
  }
  for (const std::int64_t k : drawn) {
    const std::string& name = query.target_names[k];
    const std::string label = drawn.size() > 12  ? ""
                              : name.size() > 40 ? std::to_string(k + 1)
                                                 : name;
    if (query.search.shapes.empty()) {
      const TrackTarget& target = query.search.places()[k];
      map.circles.push_back({target.longitude, target.latitude, target.radius, label});
    } else {
      add_shape(query.search.shapes.shapes()[k], label, map);
    }
  }
  std::string caption = fmt::format("Grey is {} the points, at any time.", share(backdrop.step));
  if (targets > 0) caption += fmt::format("{} Outlines are {} targets.", colours, which);
  job.report.add_figure("Map of " + query.name, report::draw(map), caption);
}

void draw_map(run::Job& job, const Backdrop& backdrop, const Query& query, const Listing& listing) {
  const auto column = [&](const char* name) -> const std::vector<double>& {
    return std::get<std::vector<double>>(
        std::ranges::find(listing.table, name, &formats::ResultColumn::name)->values);
  };
  report::PointMap map = map_of(backdrop);
  const std::int64_t step = static_cast<std::int64_t>(listing.rows) / most_points_drawn + 1;
  for (std::size_t i = 0; i < listing.rows; i += step) {
    map.x.push_back(column("longitude")[i]);
    map.y.push_back(column("latitude")[i]);
    map.values.push_back(column("duration")[i] / 60);
  }
  job.report.add_figure("Map of " + query.name, report::draw(map),
                        fmt::format("Grey is {} the points, at any time. The dots are {} the {}, "
                                    "coloured by their duration in minutes.",
                                    share(backdrop.step), share(step), listing.kind));
}

}  // namespace sheaf::drivers::tracks
