#include <atomic>

#include <fmt/format.h>

#include "sheaf/formats/table/detail/column_roles.hpp"
#include "sheaf/formats/table/detail/labels.hpp"
#include "sheaf/formats/time/detail/timestamp.hpp"
#include "sheaf/formats/tracks/detail/track_columns.hpp"
#include "sheaf/formats/tracks/detail/track_input.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::formats {
namespace {

using sheaf::detail::Reduce;
using sheaf::detail::reduced;

/// Refuses times that were taken as Unix seconds, if every one is also such digits as 2026012616.
void refuse_digit_dates(const Communicator& ranks, const JoinedTable& table,
                        const std::vector<std::int64_t>& times) {
  using detail::digit_formats;
  const auto first = std::ranges::find_if(times, [](std::int64_t time) { return time != no_time; });
  for (std::size_t format = 0; format < digit_formats.size(); ++format) {
    const bool fits = std::all_of(first, times.end(), [&](std::int64_t time) {
      return time == no_time || detail::fits_digit_format(time, format);
    });
    if (reduced<std::int64_t>(ranks, Reduce::min, fits ? 1 : 0) == 0) continue;
    const std::string cause = fmt::format(
        "ambiguous: every time in the column is both Unix time and a date of the form {0}; set "
        "'time_unit: s', or 'time_format: \"{0}\"' and 'time_zone'",
        digit_formats[format]);
    if (first == times.end()) throw std::invalid_argument("the times are " + cause);
    table.fail(first - times.begin(),
               fmt::format("the time '{}' is {}", *first / 1000000000, cause));
  }
}

void take_times(const Communicator& ranks, const TimeRules& rules, bool doubtful,
                JoinedTable& table, TrackInput& data) {
  if (!table.columns[2].found) {
    data.notes.push_back(
        {"no_time_column", "there is no column 'time'; set data.time if another holds the times"});
    data.points.time.assign(table.rows, no_time);
    return;
  }
  data.points.time = std::move(table.columns[2].integers);
  if (rules.unit == 0 && rules.format.empty() &&
      reduced<std::int64_t>(ranks, Reduce::max, doubtful ? 1 : 0) > 0)
    refuse_digit_dates(ranks, table, data.points.time);
}

void take_tracks(const Communicator& ranks, const JoinedTable& table, TrackInput& data) {
  const auto columns = std::span(table.columns).subspan(3);
  TrackFile numbered;
  detail::number_tracks(columns, numbered);
  data.points.track = std::move(numbered.track);
  data.names = std::move(numbered.names);
  if (!table.sources.empty()) detail::unite_tracks(ranks, columns, data);
  detail::note_spellings(data.notes, "tracks", data.names);
  if (data.names.size() > 1 && std::ranges::count(data.names, "") > 0) {
    data.notes.push_back(
        {"unnamed_track",
         "the rows that name no track are taken as one track; if they belong to others, fill the "
         "names in"});
  }
}

void take_files_as_tracks(const JoinedTable& table, TrackInput& data) {
  data.notes.push_back(
      {"no_track_column",
       "there is no column 'track' or 'vehicle', so each file is one track; set data.track if "
       "another names them"});
  for (const JoinedTable::Source& source : table.sources) {
    data.points.track.insert(data.points.track.end(), source.lines.size(),
                             static_cast<std::int32_t>(data.names.size()));
    data.names.push_back(source.name);
  }
  if (table.sources.empty()) data.names = {"1"};
  data.points.track.resize(table.rows);
}

}  // namespace

TrackInput read_track_table(const TableSource& source, const TrackTableOptions& options,
                            const Communicator& ranks) {
  const ColumnNames& names = options.columns;
  detail::require_roles(names, {"latitude", "longitude", "time"});
  const TimeRules& rules = options.times;
  constexpr auto text = ColumnRequest::Kind::text;
  const bool timed =
      names.contains("time") || !rules.zone.empty() || !rules.format.empty() || rules.unit != 0;
  std::atomic<bool> doubtful = false;
  std::vector<ColumnRequest> requests{detail::column_for(names, "latitude"),
                                      detail::column_for(names, "longitude"),
                                      {detail::column_for(names, "time").name, text, !timed, true,
                                       detail::time_converter(rules, doubtful)}};
  const bool guessed = options.track.empty();
  for (const std::string& name :
       guessed ? std::vector<std::string>{"track", "vehicle"} : options.track)
    requests.push_back({name, text, guessed, true});

  TrackInput data{.share = {ranks.rank(), ranks.size()}};
  JoinedTable table = detail::load_table(source, requests, data.notes, data.share);
  data.dropped_rows = table.dropped;
  data.place = table.place;
  data.skipped = table.skipped;
  data.points = {std::move(table.columns[0].numbers), std::move(table.columns[1].numbers)};
  take_times(ranks, rules, doubtful, table, data);
  if (guessed) table.columns.erase(table.columns.begin() + (table.columns[3].found ? 4 : 3));
  if (table.columns[3].found) {
    take_tracks(ranks, table, data);
  } else {
    take_files_as_tracks(table, data);
  }
  for (JoinedTable::Source& from : table.sources)
    data.sources.push_back({from.file, std::ssize(from.lines), std::move(from.lines)});
  if (table.sources.empty()) detail::keep_share(data.share, data.points);
  detail::finish(ranks, data);
  return data;
}

}  // namespace sheaf::formats
