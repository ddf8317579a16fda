#include "sheaf/formats/track_files.hpp"
#include "sheaf/formats/tracks/detail/place_records.hpp"
#include "sheaf/formats/tracks/detail/track_answer.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::formats {

struct TrackWriter::Labels : std::vector<detail::RecordLabel> {
  explicit Labels(std::span<const std::string> names) {
    reserve(names.size());
    for (const std::string& name : names) push_back(detail::record_label(name));
  }
};

TrackWriter::TrackWriter(std::span<const std::string> track_names)
    : tracks_(std::make_shared<const Labels>(track_names)) {}

void TrackWriter::write(std::span<const TrackOutput> outputs, const TrackQuery& query,
                        std::span<const std::string> target_names,
                        const TrackAnswer& answer) const {
  using detail::RecordTime;
  using Row = std::vector<detail::RecordValue>;
  const Labels& tracks = *tracks_;
  const Labels targets(target_names);
  const TrackHits& hits = answer.hits;
  const TrackPoints& points = hits.points;
  const bool with_hits = std::ranges::any_of(
      outputs, [&](const TrackOutput& output) { return detail::needs_hits(output.rows, answer); });
  detail::require_whole(answer, query, tracks.size(), targets.size(), with_hits);
  const std::vector<std::int64_t> visits = detail::visits_per_target(answer);

  const detail::PlaceRecords of_hits{
      {"point", "track", "time", "latitude", "longitude", "target", "distance"},
      std::ssize(hits.target),
      [&](std::int64_t i, Row& row) {
        row = {std::int64_t{points.number[i]} + 1,
               &tracks[points.track[i]],
               RecordTime{points.time[i]},
               points.latitude[i],
               points.longitude[i],
               &targets[hits.target[i]],
               hits.distance[i]};
      }};
  const detail::PlaceRecords of_counts{
      {"target", "latitude", "longitude", "radius", "hits", "visits"},
      std::ssize(targets),
      [&](std::int64_t i, Row& row) {
        const TrackTarget& target = query.places()[i];
        row = {&targets[i],
               target.latitude,
               target.longitude,
               target.radius,
               answer.counts.hits_per_target[i],
               visits[i]};
      }};
  const detail::PlaceRecords of_visits{
      {"track", "target", "arrival", "departure", "points", "closest_distance", "closest_time",
       "latitude", "longitude"},
      std::ssize(answer.visits),
      [&](std::int64_t i, Row& row) {
        const TrackVisit& visit = answer.visits[i];
        const TrackApproach at = detail::closest_of(answer, i);
        row = {&tracks[visit.track],
               &targets[visit.target],
               RecordTime{visit.arrival},
               RecordTime{visit.departure},
               visit.points,
               at.distance,
               RecordTime{at.time},
               at.latitude,
               at.longitude};
      }};
  for (const auto& [rows, path, progress] : outputs) {
    const detail::PlaceRecords& records = rows == TrackOutput::Rows::hits     ? of_hits
                                          : rows == TrackOutput::Rows::counts ? of_counts
                                                                              : of_visits;
    if (path.extension() == ".geojson") {
      detail::write_records_geojson(path, records, progress);
    } else {
      detail::write_records_csv(path, records, progress);
    }
  }
}

void save_track_store(const std::filesystem::path& path, const TrackStore& store,
                      std::span<const std::string> names, const Communicator& ranks,
                      const FileProgress& progress) {
  // The leading rank tells the others each block that it wants, and then none.
  const auto agree = [&](std::vector<std::int64_t> range) {
    sheaf::detail::broadcast(ranks, range);
    return range;
  };
  if (ranks.rank() > 0) {
    for (auto range = agree({}); !range.empty(); range = agree({}))
      static_cast<void>(store.points(range[0], range[1]));
    return;
  }
  std::vector<std::uint32_t> gaps = store.jumps().number;
  std::ranges::sort(gaps);
  const auto block = [&](std::int64_t first, std::int64_t count) {
    agree({first, count});
    TrackPoints part = store.points(first, count);
    for (std::uint32_t& number : part.number)
      number -= std::ranges::lower_bound(gaps, number) - gaps.begin();
    if (!std::ranges::all_of(part.track,
                             [&](auto track) { return detail::within(track, names.size()); }) ||
        std::ranges::max(part.number) >= store.size()) {
      agree({});
      throw std::invalid_argument(
          "a saved store needs a name for each track, and points numbered from 0 without gaps");
    }
    return TrackFile{std::move(part.latitude), std::move(part.longitude), std::move(part.time),
                     std::move(part.track), std::move(part.number)};
  };
  // What is refused on the way must not replace an earlier store.
  const std::filesystem::path partial = path.string() + ".partial";
  try {
    write_track_store(partial, store.size(), names, block, progress);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw;
  }
  agree({});
  std::filesystem::rename(partial, path);
}

}  // namespace sheaf::formats
