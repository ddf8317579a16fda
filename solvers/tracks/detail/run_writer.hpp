#pragma once

#include <Kokkos_Core.hpp>

#include "sheaf/solvers/tracks/detail/path_engine.hpp"

namespace sheaf::detail {

struct RunOutput {
  TrackRun* runs;
  std::int64_t capacity;
  std::uint64_t* counts;  ///< The hits of each target.
  std::uint64_t* run_count;
  double* distance_sum;
};

/// The run that a thread is in.
class RunWriter {
 public:
  KOKKOS_FUNCTION RunWriter(const RunOutput& output, std::uint32_t item, std::int32_t track)
      : output_(output) {
    run_.target = -1;
    run_.track = track;
    run_.item = item;
    run_.serial = 0;
  }

  [[nodiscard]] KOKKOS_FUNCTION int target() const { return run_.target; }
  [[nodiscard]] KOKKOS_FUNCTION bool could_be_closer() const { return run_.closest.distance > 0; }

  KOKKOS_FUNCTION void leave(bool reaches_next = false) {
    if (run_.target < 0) return;
    run_.reaches_next = reaches_next;
    const std::uint64_t slot = Kokkos::atomic_fetch_add(output_.run_count, std::uint64_t{1});
    if (static_cast<std::int64_t>(slot) < output_.capacity) output_.runs[slot] = run_;
    if (run_.hits > 0) Kokkos::atomic_add(output_.counts + run_.target, std::uint64_t{run_.hits});
    ++run_.serial;
    run_.target = -1;
  }

  /// Leaves any other target. Returns whether a run starts.
  KOKKOS_FUNCTION bool be_in(int target, std::int64_t time, std::uint32_t next_point,
                             bool at_point) {
    if (target == run_.target) return false;
    leave();
    run_.target = target;
    run_.arrival = time;
    run_.first = next_point;
    run_.hits = 0;
    run_.starts_at_point = at_point;
    run_.closest.distance = 1e300;
    return target >= 0;
  }

  KOKKOS_FUNCTION void stay_until(std::int64_t time) { run_.departure = time; }

  KOKKOS_FUNCTION void hit(double distance) {
    ++run_.hits;
    sum_ += distance;
  }

  [[nodiscard]] KOKKOS_FUNCTION bool is_closer(double distance) const {
    return distance < run_.closest.distance - distance_tie;
  }
  KOKKOS_FUNCTION void set_closest(double distance, std::int64_t time, const TrackPlace& place) {
    run_.closest = {distance, time, place.latitude, place.longitude};
  }

  /// Returns the number of runs.
  KOKKOS_FUNCTION std::uint32_t finish() {
    if (sum_ > 0) Kokkos::atomic_add(output_.distance_sum, sum_);
    return run_.serial;
  }

 private:
  const RunOutput& output_;
  TrackRun run_{};
  double sum_ = 0;
};

}  // namespace sheaf::detail
