#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "sheaf/kernels/detail/host_sort.hpp"
#include "sheaf/solvers/tracks/detail/engine.hpp"

namespace sheaf {
namespace {

bool is_place(double latitude, double longitude) {
  return std::abs(latitude) <= 90 && std::abs(longitude) <= 360;
}

[[noreturn]] void refuse_place(std::int64_t row, double latitude, double longitude) {
  std::ostringstream text;
  text.precision(12);
  if (std::abs(latitude) <= 90) {
    text << "the longitude " << longitude << " is not from -360 to 360";
  } else {
    text << "the latitude " << latitude
         << " is not from -90 to 90; are the latitude and longitude swapped?";
  }
  throw TrackRowError(row, text.str());
}

template <class T>
std::vector<T> gather(const std::vector<T>& column, std::span<const std::uint32_t> positions) {
  std::vector<T> gathered(positions.size());
#pragma omp parallel for if (positions.size() > 10000)
  for (std::size_t i = 0; i < positions.size(); ++i) gathered[i] = column[positions[i]];
  return gathered;
}

void sort_by_time(TrackPoints& points) {
  if (std::ranges::is_sorted(points.time)) return;
  const std::vector<std::uint32_t> order = detail::rising_order(points.time);
  points.latitude = gather(points.latitude, order);
  points.longitude = gather(points.longitude, order);
  points.time = gather(points.time, order);
  points.track = gather(points.track, order);
  points.number = gather(points.number, order);
}

TrackPoints points_at(const TrackPoints& host, const detail::TrackEngine& engine,
                      std::span<const std::uint32_t> positions) {
  TrackPoints points{{},
                     {},
                     gather(host.time, positions),
                     gather(host.track, positions),
                     gather(host.number, positions)};
  engine.fetch_places(positions, points);
  return points;
}

}  // namespace

void check_track_points(const TrackPoints& points) {
  const std::int64_t size = std::ssize(points.latitude);
  if (std::ssize(points.longitude) != size || std::ssize(points.time) != size ||
      std::ssize(points.track) != size ||
      (!points.number.empty() && std::ssize(points.number) != size)) {
    throw std::invalid_argument("the columns of points must be equally long");
  }
  std::int64_t first = size;
#pragma omp parallel for reduction(min : first) if (size > 100000)
  for (std::int64_t i = 0; i < size; ++i) {
    if (!is_place(points.latitude[i], points.longitude[i])) first = std::min(first, i);
  }
  if (first < size) refuse_place(first, points.latitude[first], points.longitude[first]);
}

void check_track_query(const TrackQuery& query) {
  if (query.from && query.to && *query.to < *query.from)
    throw std::invalid_argument("the period ends before it starts");
  if (std::ssize(query.targets) > std::numeric_limits<std::int32_t>::max()) {
    throw std::length_error("more than 2,147,483,647 targets are beyond the limit");
  }
  for (std::int64_t i = 0; i < std::ssize(query.targets); ++i) {
    const TrackTarget& target = query.targets[i];
    if (!is_place(target.latitude, target.longitude))
      refuse_place(i, target.latitude, target.longitude);
    if (!(target.radius >= 0 && std::isfinite(target.radius)))
      throw TrackRowError(i, "the radius is negative or not finite");
  }
}

double plan_tracks(Space space, std::int64_t points) {
  if (points > std::numeric_limits<std::uint32_t>::max()) {
    throw std::length_error("more than 4,294,967,295 points are beyond the limit of a store");
  }
  const std::string what = "a store of " + std::to_string(points) + " points";
  const auto size = static_cast<double>(points);
  require_memory(Space::openmp, 32 * size, what);
  if (space != Space::openmp) require_memory(space, 16.5 * size, what);
  return 32.5 * size;  // with room for one point in 32 to be a hit
}

TrackStore::TrackStore(Space space, TrackPoints points) : host_(std::move(points)) {
  check_track_points(host_);
  static_cast<void>(plan_tracks(space, size()));
  if (host_.number.empty()) {
    host_.number.resize(size());
    std::iota(host_.number.begin(), host_.number.end(), 0U);
  }
  sort_by_time(host_);
  engine_ = detail::make_track_engine(space, std::move(host_.latitude), std::move(host_.longitude));
}
TrackStore::TrackStore(TrackStore&& other) noexcept = default;
TrackStore& TrackStore::operator=(TrackStore&& other) noexcept = default;
TrackStore::~TrackStore() = default;

std::int64_t TrackStore::size() const { return std::ssize(host_.time); }

TrackPoints TrackStore::points(std::int64_t first, std::int64_t count, std::int64_t step) const {
  if (first < 0 || count < 0 || step < 1 ||
      (count > 0 && (first >= size() || count - 1 > (size() - 1 - first) / step))) {
    throw std::invalid_argument("the points asked for are not all in the store");
  }
  std::vector<std::uint32_t> positions(count);
  for (std::int64_t i = 0; i < count; ++i)
    positions[i] = static_cast<std::uint32_t>(first + i * step);
  return points_at(host_, *engine_, positions);
}

TrackCounts TrackStore::search(const TrackQuery& query) {
  check_track_query(query);
  const std::vector<std::int64_t>& time = host_.time;
  const std::int64_t earliest =
      query.from || query.to
          ? std::max(query.from.value_or(TrackPoints::no_time), TrackPoints::no_time + 1)
          : TrackPoints::no_time;
  const auto first = std::ranges::lower_bound(time, earliest);
  const auto end = query.to ? std::upper_bound(first, time.end(), *query.to) : time.end();
  TrackCounts counts = engine_->search(query.targets, first - time.begin(), end - time.begin());
  counts.selected = end - first;
  return counts;
}

TrackHits TrackStore::hits() const {
  const std::vector<detail::TrackHit> found = engine_->hits();
  std::vector<std::uint64_t> keys(found.size());
  for (std::size_t i = 0; i < found.size(); ++i)
    keys[i] = std::uint64_t{found[i].position} << 32U | i;
  detail::sort_on_host(keys);
  std::vector<std::uint32_t> positions(found.size());
  TrackHits hits{{}, std::vector<std::int32_t>(found.size()), std::vector<double>(found.size())};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const detail::TrackHit& hit = found[static_cast<std::uint32_t>(keys[i])];
    positions[i] = hit.position;
    hits.target[i] = hit.target;
    hits.distance[i] = hit.distance;
  }
  hits.points = points_at(host_, *engine_, positions);
  return hits;
}

}  // namespace sheaf
