#pragma once

#include "run/job.hpp"
#include "sheaf/formats/detail/place_records.hpp"
#include "sheaf/solvers/tracks/tracks.hpp"

namespace sheaf::drivers {

run::Problem tracks_problem();

namespace tracks {

struct Data {
  struct Source {
    std::filesystem::path file;
    std::int64_t points = 0;
    std::vector<std::int64_t> lines;  ///< Empty for a store.
  };

  TrackPoints points;
  std::vector<std::string> names;  ///< Of the tracks.
  std::vector<Source> sources;     ///< None unless the points came from files.
};

struct Query {
  std::string name;
  TrackQuery search;
  std::vector<std::string> target_names;
  std::int64_t max_gap = 0;
};

struct Answer {
  TrackCounts counts;
  TrackHits hits;
  std::vector<TrackVisit> visits;
};

using Labels = std::vector<formats::detail::RecordLabel>;

std::vector<input::Key> keys();
std::vector<input::Key> output_keys();

/// Calls `work`, and blames `value` for what it refuses.
template <class Work>
auto blaming(const input::Value& value, const Work& work) {
  try {
    return work();
  } catch (const std::invalid_argument& error) {
    value.fail(error.what());
  } catch (const std::length_error& error) {
    value.fail(error.what());
  }
}

/// The column that `key` names, or else the one called `key`.
inline std::string column_name(const input::Value& section, const std::string& key) {
  return section.has(key) ? section[key].text() : key;
}

/// Also records the counts of points and tracks. The solver checks the coordinates.
Data read_data(run::Job& job);
[[noreturn]] void fail_at(const input::Value& section, const Data& data,
                          const TrackRowError& error);

Labels make_labels(const std::vector<std::string>& names);
void record_answer(run::Job& job, const Query& query, const Answer& answer);
void write_answer(run::Job& job, run::Outputs& outputs, const Labels& tracks, const Query& query,
                  const Answer& answer);
void write_store(run::Job& job, run::Outputs& outputs, const TrackStore& store,
                 const std::vector<std::string>& names);
void draw_map(run::Job& job, const TrackStore& store, const Query& query, const TrackHits& hits);

}  // namespace tracks
}  // namespace sheaf::drivers
