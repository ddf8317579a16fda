#pragma once

#include <span>

#include "sheaf/solvers/tracks/tracks.hpp"

namespace sheaf::detail {

struct TrackHit {
  std::uint32_t position;  ///< In the store.
  std::int32_t target;
  double distance;
};

/// Contacts of two tracks that all belong to one encounter. Its points go by their positions.
struct ContactGroup {
  double chord2;  ///< Of the closest contact, like the next two.
  double distance;
  TrackPlace place;  ///< Of the point of the lesser track.
  std::int64_t count;
  std::uint32_t earlier;  ///< The points of the closest contact.
  std::uint32_t later;
  std::uint32_t first;  ///< Of all its points.
  std::uint32_t last;
};

/// The places of a store, in the space's memory, and the search over them.
class TrackEngine {
 public:
  virtual ~TrackEngine() = default;

  /// Over the positions from `first` to `end`. Leaves `selected` to the caller. Without
  /// `keep_hits`, it only counts them.
  virtual TrackCounts search(std::span<const TrackTarget> targets, std::int64_t first,
                             std::int64_t end, bool keep_hits) = 0;
  /// On this rank, by the last search.
  [[nodiscard]] virtual std::int64_t found() const = 0;
  /// Of the last search, in order. `host` has the store's other columns, here and below.
  virtual void fetch_hits(const TrackPoints& host, TrackHits& into) = 0;
  /// The contacts whose earlier point is from `first` up to `owned_end`, in no order. `slabs` cuts
  /// the points from `first` on, so that no contact skips a slab.
  [[nodiscard]] virtual std::vector<ContactGroup> contacts(const TrackPoints& host,
                                                           std::int64_t first,
                                                           std::int64_t owned_end,
                                                           std::span<const std::uint32_t> slabs,
                                                           const EncounterQuery& query) = 0;
  /// Sets the latitudes and longitudes to those at these positions.
  virtual void fetch_places(std::span<const std::uint32_t> positions, TrackPoints& into) const = 0;
};

std::unique_ptr<TrackEngine> make_track_engine(Space space, std::vector<double> latitude,
                                               std::vector<double> longitude);
template <class Exec>
std::unique_ptr<TrackEngine> make_track_engine_on(const Exec& exec, std::vector<double> latitude,
                                                  std::vector<double> longitude);

}  // namespace sheaf::detail
