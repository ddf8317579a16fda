#pragma once

// Ordering a store's points, and moving them between ranks. On several ranks, the whole is in order
// of time and then of number.

#include <algorithm>
#include <span>

#include "sheaf/kernels/host/detail/first_touch.hpp"
#include "sheaf/kernels/host/detail/host_sort.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/tracks/detail/engine.hpp"

namespace sheaf::detail {

/// Calls visit(column) for each of the five.
template <class Points, class Visit>
void each_column(Points& points, const Visit& visit) {
  visit(points.latitude);
  visit(points.longitude);
  visit(points.time);
  visit(points.track);
  visit(points.number);
}

template <class T>
std::vector<T> gather(const std::vector<T>& column, std::span<const std::uint32_t> positions) {
  std::vector<T> gathered;
  resize_on_threads(gathered, positions.size());
#pragma omp parallel for if (positions.size() > 10000)
  for (std::size_t i = 0; i < positions.size(); ++i) gathered[i] = column[positions[i]];
  return gathered;
}

/// The positions of the items by a whole number of each; equal ones keep their order.
template <class T, class Key>
std::vector<std::uint32_t> order_by(const std::vector<T>& items, const Key& key) {
  std::vector<std::int64_t> keys;
  resize_on_threads(keys, items.size());
#pragma omp parallel for if (items.size() > 10000)
  for (std::size_t i = 0; i < items.size(); ++i) keys[i] = key(items[i]);
  return argsort(keys);
}

/// The same, with a second key for equal ones.
template <class T, class Key, class Then>
std::vector<std::uint32_t> order_by(const std::vector<T>& items, const Key& key, const Then& then) {
  std::vector<std::uint32_t> order = order_by(items, key);
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::find_if(first + 1, order.end(), [&](std::uint32_t k) {
      return key(items[k]) != key(items[*first]);
    });
    std::sort(first, end, [&](std::uint32_t a, std::uint32_t b) {
      return std::pair(then(items[a]), a) < std::pair(then(items[b]), b);
    });
    first = end;
  }
  return order;
}

void reorder(TrackPoints& points, std::span<const std::uint32_t> order);
/// By time, and then by number.
std::vector<std::uint32_t> order_of(const TrackPoints& points);
/// Of a store's part: the columns that it has on the host, and the places in its engine.
TrackPoints points_at(const TrackPoints& host, const TrackEngine& engine,
                      std::span<const std::uint32_t> positions);

/// The first time of a period, which is after no_time.
std::int64_t first_time(const TrackPeriod& period);
/// The positions of those of the sorted times that are in it.
Share times_in(const TrackPeriod& period, std::span<const std::int64_t> times);

/// Brings all ranks' points to the first, in order. Returns that order, for further columns.
std::vector<std::uint32_t> bring_together(const Communicator& comm, TrackPoints& points);
void bring_together(const Communicator& comm, TrackHits& hits);
/// Sends each rank the points at its positions, and returns those that this one gets, in order.
TrackPoints deal(const Communicator& comm, const TrackPoints& host, const TrackEngine& engine,
                 const std::vector<std::vector<std::uint32_t>>& positions);

/// For each position in the whole, how many points of this rank's part come before it.
std::vector<std::int64_t> points_before(const Communicator& comm, const TrackPoints& part,
                                        std::span<const std::int64_t> positions);

}  // namespace sheaf::detail
