#include <numeric>

#include <fmt/format.h>

#include "problems/tracks/tracks.hpp"
#include "report/point_map.hpp"

namespace sheaf::drivers::tracks {
namespace {

constexpr std::int64_t most_points_drawn = 20000;
constexpr std::int64_t most_circles = 50;

/// Tracks take turns in order of time, so a step that shares a factor with their number skips some.
std::int64_t step_for(const run::Job& job, std::int64_t count) {
  std::int64_t step = count / most_points_drawn + 1;
  while (std::gcd(step, job.results["tracks"].get<std::int64_t>()) > 1) ++step;
  return step;
}

}  // namespace

Backdrop sample_points(const run::Job& job, const TrackStore& store) {
  const std::int64_t step = step_for(job, store.size());
  return {step, store.points(0, (store.size() + step - 1) / step, step)};
}

void draw_map(run::Job& job, const Backdrop& backdrop, const Query& query, const TrackHits& hits) {
  const TrackPoints& sample = backdrop.points;
  report::PointMap map{earth_radius, sample.longitude, sample.latitude,
                       std::vector<double>(sample.time.size(), NAN)};
  const std::int64_t hit_step = step_for(job, std::ssize(hits.target));
  for (std::int64_t i = 0; i < std::ssize(hits.target); i += hit_step) {
    map.x.push_back(hits.points.longitude[i]);
    map.y.push_back(hits.points.latitude[i]);
    map.values.push_back(hits.distance[i]);
  }
  const std::int64_t targets = std::ssize(query.target_names);
  for (std::int64_t k = 0; k < std::min(targets, most_circles); ++k) {
    const TrackTarget& target = query.search.targets[k];
    const std::string& name = query.target_names[k];
    map.circles.push_back({target.longitude, target.latitude, target.radius,
                           targets > 12       ? ""
                           : name.size() > 40 ? std::to_string(k + 1)
                                              : name});
  }
  const auto share = [](std::int64_t n) { return n == 1 ? "all" : fmt::format("1 in {} of", n); };
  std::string caption = fmt::format("Grey is {} the points, at any time.", share(backdrop.step));
  if (targets > 0) {
    caption += fmt::format(
        " Colour is the distance in metres of {} the hits. Circles are {} targets.",
        share(hit_step),
        targets > most_circles ? fmt::format("the first {} of {}", most_circles, targets) : "the");
  }
  job.report.add_figure("Map of " + query.name, report::draw(map), caption);
}

}  // namespace sheaf::drivers::tracks
