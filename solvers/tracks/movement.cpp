// Summaries, trips, stops and jumps. The engine does the geometry of every point, and the choices
// that must be made one after another follow here.

#include <algorithm>
#include <functional>
#include <numeric>

#include "sheaf/solvers/tracks/detail/parts.hpp"
#include "sheaf/solvers/tracks/detail/paths.hpp"
#include "sheaf/solvers/tracks/detail/places.hpp"

namespace sheaf::detail {
namespace {

/// A thread's share of a long track. It is fixed, so that sums do not depend on the threads.
constexpr std::int64_t stretch_arcs = 128;

std::vector<TrackTrip> pair_visits(std::span<const TrackVisit> given) {
  const std::vector<TrackVisit> all(given.begin(), given.end());
  const std::vector<TrackVisit> visits =
      gather(all, order_by(
                      all, [](const TrackVisit& visit) { return std::int64_t{visit.track}; },
                      [](const TrackVisit& visit) { return visit.arrival; }));
  std::vector<TrackTrip> trips;
  for (auto from = visits.begin(); from != visits.end(); ++from) {
    const auto to = std::partition_point(from + 1, visits.end(), [&](const TrackVisit& visit) {
      return visit.track == from->track && visit.arrival < from->departure;
    });
    if (to != visits.end() && to->track == from->track)
      trips.push_back({from->track, from->target, to->target, from->departure, to->arrival, 0});
  }
  return gather(trips, order_by(trips, [](const TrackTrip& trip) { return trip.departure; }));
}

/// Chooses the points of one track that stay under a limit on speed.
class JumpFilter {
 public:
  /// `too_fast` marks the steps that are over the limit by the times as they stand.
  JumpFilter(const TrackPoints& points, Share own, std::span<const std::uint8_t> too_fast,
             double max_speed)
      : points_(points), own_(own), too_fast_(too_fast), max_speed_(max_speed) {
    for (std::int64_t i = own.begin; i < own.end && tick_ > 1; ++i) {
      if (points.time[i] % tick_ != 0) tick_ = std::gcd(tick_, points.time[i]);
    }
  }

  /// In order. A receiver can be stuck at a wild place for longer than any good run lasts, so a
  /// choice that drops most of the track is tried against one that starts from what it dropped.
  [[nodiscard]] std::vector<std::int64_t> kept() const {
    std::vector<std::int64_t> first = grown(longest_run({}));
    if (2 * std::ssize(first) >= own_.size()) return first;
    std::vector<std::int64_t> second = grown(longest_run(first));
    return std::move(second.size() > first.size() ? second : first);
  }

 private:
  [[nodiscard]] bool jumps(std::int64_t a, std::int64_t b) const {
    const auto [i, j] = std::minmax(a, b);
    const bool same_time = points_.time[i] == points_.time[j];
    if (j == i + 1 && (too_fast_[j] == 0 || !same_time)) return too_fast_[j] != 0;
    const double seconds =
        same_time ? seconds_between(0, tick_) : seconds_between(points_.time[i], points_.time[j]);
    return metres_between({points_.latitude[i], points_.longitude[i]},
                          {points_.latitude[j], points_.longitude[j]}) >
           max_speed_ * seconds + distance_tie;
  }

  /// Of those that do not start at one of `except`.
  [[nodiscard]] Share longest_run(std::span<const std::int64_t> except) const {
    Share longest{own_.begin, own_.begin + 1};
    for (std::int64_t first = own_.begin, next = first + 1; next <= own_.end; ++next) {
      if (next < own_.end && !jumps(next - 1, next)) continue;
      if (next - first > longest.size() && !std::ranges::binary_search(except, first))
        longest = {first, next};
      first = next;
    }
    return longest;
  }

  [[nodiscard]] std::vector<std::int64_t> grown(Share run) const {
    std::vector<std::int64_t> kept(run.size());
    std::iota(kept.begin(), kept.end(), run.begin);
    walk(run.end, own_.end, 1, kept);
    std::ranges::reverse(kept);
    walk(run.begin - 1, own_.begin - 1, -1, kept);
    std::ranges::reverse(kept);
    return kept;
  }

  /// Where the next points are out of reach, either they go or the last ones kept do, whichever are
  /// fewer. After a long gap even a wild point is within reach, and only those after it tell.
  void walk(std::int64_t i, std::int64_t end, std::int64_t step,
            std::vector<std::int64_t>& kept) const {
    while (i != end) {
      std::int64_t lost = 0;
      for (std::int64_t j = i; j != end && jumps(kept.back(), j); j += step) {
        if (j != i && jumps(j - step, j)) break;
        ++lost;
      }
      const std::int64_t most = std::min(lost, std::ssize(kept));
      std::int64_t undone = 0;
      while (undone < most && jumps(kept.rbegin()[undone], i)) ++undone;
      if (lost > 0 && undone == most) {
        i += lost * step;
        continue;
      }
      kept.resize(kept.size() - undone);
      kept.push_back(i);
      i += step;
    }
  }

  const TrackPoints& points_;
  Share own_;
  std::span<const std::uint8_t> too_fast_;
  double max_speed_;
  /// What the times are rounded to, up to a minute. Points with one time may be so far apart.
  std::int64_t tick_ = 60'000'000'000;
};

}  // namespace

TrackPlace Paths::place(std::int64_t position) const {
  return {paths_.points.latitude[position], paths_.points.longitude[position]};
}

Share Paths::in_period(std::int64_t track, const TrackPeriod& period) const {
  const std::int64_t first = paths_.starts[track];
  const Share own = times_in(
      period, std::span(paths_.points.time).subspan(first, paths_.starts[track + 1] - first));
  return {first + own.begin, first + own.end};
}

std::vector<StretchSums> Paths::measure(std::span<const Share> ranges,
                                        const SummaryQuery& query) const {
  std::vector<Stretch> stretches;
  std::vector<std::size_t> owners;
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    const std::int64_t last = ranges[k].end - 1;
    for (std::int64_t first = ranges[k].begin; first < last; first += stretch_arcs) {
      stretches.push_back({static_cast<std::uint32_t>(first),
                           static_cast<std::uint32_t>(std::min(stretch_arcs, last - first))});
      owners.push_back(k);
    }
  }
  const std::vector<StretchSums> parts =
      engine_->measure(stretches, query.moving_speed, query.max_gap);
  std::vector<StretchSums> sums(ranges.size());
  for (std::size_t k = 0; k < parts.size(); ++k) {
    sums[owners[k]].distance += parts[k].distance;
    sums[owners[k]].moving_seconds += parts[k].moving_seconds;
  }
  return sums;
}

std::vector<TrackSummary> Paths::summaries(const SummaryQuery& query) const {
  std::vector<Share> ranges;
  for (std::int64_t k = 0; k < tracks(); ++k) {
    if (const Share own = in_period(k, query.period); own.size() > 0) ranges.push_back(own);
  }
  const std::vector<StretchSums> sums = measure(ranges, query);
  const TrackPoints& points = paths_.points;
  std::vector<TrackSummary> summaries;
  summaries.reserve(ranges.size());
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    const auto [first, end] = ranges[k];
    summaries.push_back({points.track[first], end - first, points.time[first], points.time[end - 1],
                         sums[k].distance, sums[k].moving_seconds});
  }
  summaries = gathered(comm_, std::move(summaries), 0);
  if (comm_.size() > 1) std::ranges::sort(summaries, {}, &TrackSummary::track);
  return summaries;
}

std::vector<TrackTrip> Paths::trips(std::span<const TrackVisit> visits) const {
  std::vector<TrackTrip> trips = pair_visits(comm_.rank() == 0 ? visits : visits.first(0));
  broadcast(comm_, trips);
  const TrackPoints& points = paths_.points;
  // The part of the arc from a point to the next that lies between two times.
  const auto part_of_arc = [&](std::int64_t i, std::int64_t from, std::int64_t to) {
    return metres_between(place(i), place(i + 1)) * seconds_between(from, to) /
           seconds_between(points.time[i], points.time[i + 1]);
  };
  std::vector<Share> ranges(trips.size());
  std::vector<double> distances(trips.size());
#pragma omp parallel for if (trips.size() > 1000)
  for (std::size_t k = 0; k < trips.size(); ++k) {
    const TrackTrip& trip = trips[k];
    const auto start = std::ranges::partition_point(
        std::span(paths_.starts).first(tracks()),
        [&](std::int64_t first) { return points.track[first] < trip.track; });
    const std::int64_t track = std::to_address(start) - paths_.starts.data();
    if (track == tracks() || points.track[*start] != trip.track) continue;
    const Share timed = in_period(track, {});
    const auto [first, end] = ranges[k] = in_period(track, {trip.departure, trip.arrival});
    const bool before = first > timed.begin && first < timed.end;
    if (first == end) {
      if (before) distances[k] = part_of_arc(first - 1, trip.departure, trip.arrival);
      continue;
    }
    if (before) distances[k] = part_of_arc(first - 1, trip.departure, points.time[first]);
    if (end < timed.end) distances[k] += part_of_arc(end - 1, points.time[end - 1], trip.arrival);
  }
  const std::vector<StretchSums> sums = measure(ranges, {});
  for (std::size_t k = 0; k < trips.size(); ++k) distances[k] += sums[k].distance;
  reduce_all(comm_, Reduce::sum, std::span(distances));
  for (std::size_t k = 0; k < trips.size(); ++k) trips[k].distance = distances[k];
  if (comm_.rank() > 0) trips.clear();
  return trips;
}

std::vector<TrackStop> Paths::stops(const StopQuery& query) const {
  const std::vector<std::uint32_t> since = engine_->near_since(query.diameter);
  const std::vector<std::int64_t>& time = paths_.points.time;
  const std::uint64_t max_gap = query.max_gap ? *query.max_gap : UINT64_MAX;
  std::vector<Share> found;
  for (std::int64_t k = 0; k < tracks(); ++k) {
    const auto [begin, end] = in_period(k, query.period);
    for (std::int64_t first = begin, next = begin + 1; next <= end; ++next) {
      const bool breaks = next == end || time_between(time[next - 1], time[next]) > max_gap;
      const std::int64_t earliest = breaks ? next : since[next];
      if (earliest <= first) continue;
      // If this run is too short, so is each that starts within it before `earliest`.
      const bool is_stop = next - first > 1 && time_between(time[first], time[next - 1]) >=
                                                   static_cast<std::uint64_t>(query.min_duration);
      if (is_stop) found.push_back({first, next});
      first = is_stop ? next : earliest;
    }
  }
  std::vector<TrackStop> stops(found.size());
#pragma omp parallel for schedule(dynamic, 16)
  for (std::size_t k = 0; k < found.size(); ++k) {
    const auto [first, end] = found[k];
    MeanPlace mean;
    for (std::int64_t i = first; i < end; ++i) mean.add(place(i));
    const TrackPlace middle = mean.place();
    stops[k] = {paths_.points.track[first],
                time[first],
                time[end - 1],
                end - first,
                middle.latitude,
                middle.longitude};
  }
  stops = gathered(comm_, std::move(stops), 0);
  return gather(stops, order_by(
                           stops, [](const TrackStop& stop) { return stop.arrival; },
                           [](const TrackStop& stop) { return stop.track; }));
}

std::vector<std::uint32_t> Paths::jumps(double max_speed) const {
  const std::vector<std::uint8_t> too_fast = engine_->too_fast(max_speed);
  std::vector<std::uint32_t> dropped;
  for (std::int64_t k = 0; k < tracks(); ++k) {
    const Share own = in_period(k, {});
    if (own.size() < 2 ||
        std::none_of(too_fast.begin() + own.begin + 1, too_fast.begin() + own.end, std::identity()))
      continue;
    const std::vector<std::int64_t> kept =
        JumpFilter(paths_.points, own, too_fast, max_speed).kept();
    auto next = kept.begin();
    for (std::int64_t i = own.begin; i < own.end; ++i) {
      if (next != kept.end() && *next == i) {
        ++next;
      } else {
        dropped.push_back(keys_[i]);
      }
    }
  }
  dropped = gathered(comm_, std::move(dropped));
  std::ranges::sort(dropped);
  return dropped;
}

}  // namespace sheaf::detail
