#pragma once

// Points for a TrackStore from GPX, stores or tables, and the answers to its queries.
// docs/tracks.md has the rules. Link sheaf::io for this.

#include <memory>

#include "sheaf/formats/joined_table.hpp"
#include "sheaf/formats/result_table.hpp"
#include "sheaf/formats/times.hpp"
#include "sheaf/solvers/tracks/tracks.hpp"

namespace sheaf::formats {

/// Ranks hold the points in turn. Sources count only this rank's, and names are of all.
struct TrackInput {
  struct Source {
    std::filesystem::path file;
    std::int64_t points = 0;
    std::vector<std::int64_t> lines;  ///< Empty for a store.
  };

  TrackPoints points;
  std::vector<std::string> names;      ///< Of the tracks.
  std::vector<Source> sources;         ///< None unless the points came from files.
  std::vector<std::int64_t> segments;  ///< GPX: the points in each.
  std::int64_t dropped_rows = 0;       ///< Of tables.
  RowShare share;
  std::string place = "the table";  ///< As in JoinedTable.
  Notes notes;
  std::vector<std::int64_t> skipped;  ///< As in JoinedTable.

  /// Throws InputError with the file and line of a point that the store refused.
  void locate(const DataError& error) const;
};

struct TrackTableOptions {
  ColumnNames columns;  ///< The roles are latitude, longitude and time.
  /// The columns that tell tracks apart. If empty: 'track', or 'vehicle', or else the file.
  std::vector<std::string> track;
  TimeRules times;
};

// All ranks call the readers. They throw InputError, and std::invalid_argument for their options
// and if there are no points.

[[nodiscard]] TrackInput read_track_table(const TableSource& source,
                                          const TrackTableOptions& options = {},
                                          const Communicator& ranks = {});
/// All GPX, or all stores. Every GPX track stands alone, but a name in two stores is one track.
[[nodiscard]] TrackInput read_track_files(std::span<const InputFile> files,
                                          const Communicator& ranks = {});
/// About how many points saved stores hold, by their sizes; 0 unless all the files are stores.
[[nodiscard]] std::int64_t count_stored_points(std::span<const InputFile> files);

struct TargetTable {
  std::vector<TrackTarget> targets;
  std::vector<std::string> names;  ///< The row's number, where it has none.
  Notes notes;
  TrackShapes shapes;  ///< In place of `targets`, for GeoJSON that is not all points.
};

/// The roles are latitude, longitude, name and radius. `radius` is for rows without their own.
[[nodiscard]] TargetTable read_target_table(const TableSource& source,
                                            const ColumnNames& names = {},
                                            std::optional<double> radius = {});

/// By its name, or else by its first bytes.
[[nodiscard]] bool is_geojson(const std::filesystem::path& path);
/// A target for each feature with a geometry, called by its name, its id or its number. The roles
/// are name and radius, among the properties. `radius` is for points and lines without their own.
[[nodiscard]] TargetTable read_geojson_targets(std::span<const InputFile> files,
                                               const ColumnNames& names = {},
                                               std::optional<double> radius = {});

struct GeoJsonText {
  std::string text;
  std::string label = "the GeoJSON";  ///< For errors.
};

[[nodiscard]] TargetTable parse_geojson_targets(const GeoJsonText& given,
                                                const ColumnNames& names = {},
                                                std::optional<double> radius = {});

/// The numbers of dropped jumps go to the later points.
/// All the store's ranks call it, and the first writes. It throws std::invalid_argument unless each
/// track has a name and the points' numbers are below their count; an earlier file then stays.
void save_track_store(const std::filesystem::path& path, const TrackStore& store,
                      std::span<const std::string> names, const Communicator& ranks = {},
                      const FileProgress& progress = {});

struct TrackAnswer {
  TrackCounts counts;
  TrackHits hits;
  std::vector<TrackVisit> visits;
  /// From TrackStore::visits. With these, only the table of hits needs the hits.
  std::optional<std::vector<TrackApproach>> closest;
};

struct TrackOutput {
  enum class Rows { hits, counts, visits };

  Rows rows;
  std::filesystem::path path;  ///< GeoJSON if it ends in .geojson, and otherwise CSV.
  FileProgress progress{};
};

/// What a TrackWriter writes, in memory. Tracks and targets are labels. Throws as it does.
[[nodiscard]] ResultTable track_table(TrackOutput::Rows rows, const TrackQuery& query,
                                      std::span<const std::string> track_names,
                                      std::span<const std::string> target_names,
                                      const TrackAnswer& answer);

// Durations are in seconds. These throw std::invalid_argument if a name is missing.

[[nodiscard]] ResultTable stops_table(const std::vector<TrackStop>& stops,
                                      std::span<const std::string> track_names);
[[nodiscard]] ResultTable encounters_table(const std::vector<TrackEncounter>& encounters,
                                           std::span<const std::string> track_names);
[[nodiscard]] ResultTable summaries_table(const std::vector<TrackSummary>& summaries,
                                          std::span<const std::string> track_names);
[[nodiscard]] ResultTable trips_table(const std::vector<TrackTrip>& trips,
                                      std::span<const std::string> track_names,
                                      std::span<const std::string> target_names);
[[nodiscard]] ResultTable points_table(const TrackPoints& points,
                                       std::span<const std::string> track_names);

/// One of these tables: as GeoJSON points if the path ends in .geojson, and otherwise as CSV.
void write_track_table(const std::filesystem::path& path, const ResultTable& table,
                       const FileProgress& progress = {});

/// Writes answers with the tracks' names, which it prepares once.
class TrackWriter {
 public:
  explicit TrackWriter(std::span<const std::string> track_names);

  /// There must be a name for each target, and for each track that was hit.
  void write(std::span<const TrackOutput> outputs, const TrackQuery& query,
             std::span<const std::string> target_names, const TrackAnswer& answer) const;

 private:
  struct Labels;
  std::shared_ptr<const Labels> tracks_;
};

}  // namespace sheaf::formats
