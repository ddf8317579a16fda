#pragma once

#include "run/job.hpp"
#include "sheaf/formats/track_files.hpp"

namespace sheaf::drivers {

run::Problem tracks_problem();

namespace tracks {

struct Query {
  std::string name;
  TrackQuery search;
  std::vector<std::string> target_names;
  std::int64_t max_gap = 0;
};

std::vector<input::Key> keys();
std::vector<input::Key> output_keys();

std::vector<Query> read_queries(run::Job& job);
/// Refuses a period if no point has a time.
void require_times(const run::Job& job, const TrackStore& store, const std::vector<Query>& queries);

/// The store checks the coordinates.
formats::TrackInput read_data(run::Job& job);
/// Takes the data's points.
TrackStore make_store(run::Job& job, formats::TrackInput& data);

void record_answer(run::Job& job, const Query& query, const formats::TrackAnswer& answer);
void write_answer(run::Job& job, run::Outputs& outputs, const formats::TrackWriter& writer,
                  const Query& query, const formats::TrackAnswer& answer);
void keep_answer(const run::Job& job, run::Kept& kept, std::span<const std::string> track_names,
                 const Query& query, const formats::TrackAnswer& answer);

/// The points behind every map: one in `step`.
struct Backdrop {
  std::int64_t step;
  TrackPoints points;
};

/// All ranks call this.
Backdrop sample_points(const run::Job& job, const TrackStore& store);
void draw_map(run::Job& job, const Backdrop& backdrop, const Query& query, const TrackHits& hits);

}  // namespace tracks
}  // namespace sheaf::drivers
