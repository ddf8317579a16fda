// Encounters, from the engine's groups of contacts. Ranks each take a span of time.

#include <tuple>

#include "sheaf/solvers/tracks/detail/parts.hpp"
#include "sheaf/solvers/tracks/detail/paths.hpp"

namespace sheaf::detail {
namespace {

/// Part of an encounter, with what decides between closest contacts on any number of ranks.
struct Piece {
  TrackEncounter encounter;
  double chord2;
  std::int64_t times[2];
  std::uint32_t keys[2];

  [[nodiscard]] auto closeness() const {
    return std::tuple(chord2, times[0], keys[0], times[1], keys[1]);
  }
};

std::int64_t later_by(std::int64_t time, std::int64_t duration) {
  return time > INT64_MAX - duration ? INT64_MAX : time + duration;
}

/// A slab ends after the last point that its first could meet, and is not very small.
std::vector<std::uint32_t> cut_slabs(std::span<const std::int64_t> time, std::int64_t within) {
  constexpr std::int64_t fewest_points = 256;
  std::vector<std::uint32_t> slabs{0};
  const std::int64_t size = std::ssize(time);
  for (std::int64_t first = 0; first < size;) {
    const std::int64_t latest = later_by(time[first], within);
    std::int64_t end = std::min(first + fewest_points, size);
    if (end < size && time[end] <= latest)
      end = std::upper_bound(time.begin() + end, time.end(), latest) - time.begin();
    slabs.push_back(static_cast<std::uint32_t>(first = end));
  }
  return slabs;
}

/// Of the contacts within a range of points whose earlier point is before `owned_end`.
std::vector<Piece> find_pieces(const TrackPoints& points, TrackEngine& places, Share range,
                               std::int64_t owned_end, bool by_number,
                               const EncounterQuery& query) {
  if (owned_end <= range.begin) return {};
  const std::vector<std::uint32_t> slabs =
      cut_slabs(std::span(points.time).subspan(range.begin, range.size()), query.within);
  const std::vector<ContactGroup> groups =
      places.contacts(points, range.begin, owned_end, slabs, query);
  std::vector<Piece> pieces(groups.size());
#pragma omp parallel for if (groups.size() > 1000)
  for (std::size_t k = 0; k < groups.size(); ++k) {
    const ContactGroup& group = groups[k];
    const std::uint32_t i = group.earlier;
    const std::uint32_t j = group.later;
    const auto [track, other] = std::minmax(points.track[i], points.track[j]);
    const TrackApproach closest{group.distance, points.time[points.track[i] == track ? i : j],
                                group.place.latitude, group.place.longitude};
    pieces[k] = {
        {track, other, points.time[group.first], points.time[group.last], group.count, closest},
        group.chord2,
        {points.time[i], points.time[j]},
        {by_number ? points.number[i] : i, by_number ? points.number[j] : j}};
  }
  return pieces;
}

/// Each rank gets an even share of the times, and the later points that those could meet.
std::vector<Piece> find_pieces_on_ranks(Space space, const TrackPoints& host,
                                        const TrackEngine& places, const Communicator& comm,
                                        Share range, const EncounterQuery& query) {
  std::vector<std::int64_t> sample;
  for (std::int64_t i = range.begin; i < range.end; i += range.size() / 256 + 1)
    sample.push_back(host.time[i]);
  sample = gathered(comm, std::move(sample));
  if (sample.empty()) return {};
  std::ranges::sort(sample);
  const auto last_time = [&](int rank) {
    return rank + 1 == comm.size() ? INT64_MAX : sample[sample.size() * (rank + 1) / comm.size()];
  };
  const auto end_of = [&](std::int64_t time) {
    const auto first = host.time.begin();
    return std::upper_bound(first + range.begin, first + range.end, time) - first;
  };
  std::vector<std::vector<std::uint32_t>> wanted(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    const std::int64_t end = end_of(later_by(last_time(rank), query.within));
    for (std::int64_t i = rank == 0 ? range.begin : end_of(last_time(rank - 1)); i < end; ++i)
      wanted[rank].push_back(static_cast<std::uint32_t>(i));
  }
  TrackPoints own = deal(comm, host, places, wanted);
  const std::unique_ptr<TrackEngine> engine =
      make_track_engine(space, std::move(own.latitude), std::move(own.longitude));
  const std::int64_t owned_end =
      std::ranges::upper_bound(own.time, last_time(comm.rank())) - own.time.begin();
  return find_pieces(own, *engine, {0, std::ssize(own.time)}, owned_end, true, query);
}

}  // namespace

std::vector<TrackEncounter> find_encounters(Space space, const TrackPoints& host,
                                            TrackEngine& places, const Communicator& comm,
                                            const EncounterQuery& query) {
  const Share range = times_in(query.period, host.time);
  const std::vector<Piece> pieces =
      comm.size() == 1
          ? find_pieces(host, places, range, range.end, false, query)
          : gathered(comm, find_pieces_on_ranks(space, host, places, comm, range, query), 0);
  const auto tracks_of = [](const Piece& piece) {
    return piece.encounter.track * (std::int64_t{1} << 32U) +
           (piece.encounter.other - std::int64_t{INT32_MIN});
  };
  std::vector<TrackEncounter> encounters;
  encounters.reserve(pieces.size());
  const Piece* closest = nullptr;
  for (const std::uint32_t k :
       order_by(pieces, tracks_of, [](const Piece& piece) { return piece.encounter.start; })) {
    const Piece& piece = pieces[k];
    if (closest == nullptr || tracks_of(*closest) != tracks_of(piece) ||
        piece.encounter.start > later_by(encounters.back().end, query.max_gap)) {
      encounters.push_back(piece.encounter);
      closest = &piece;
      continue;
    }
    TrackEncounter& whole = encounters.back();
    whole.end = std::max(whole.end, piece.encounter.end);
    whole.contacts += piece.encounter.contacts;
    if (piece.closeness() < closest->closeness()) closest = &piece;
    whole.closest = closest->encounter.closest;
  }
  return gather(encounters,
                order_by(encounters, [](const TrackEncounter& each) { return each.start; }));
}

}  // namespace sheaf::detail
