#include "problems/table_section.hpp"
#include "problems/tracks/tracks.hpp"

namespace sheaf::drivers::tracks {
namespace {

using namespace input;

std::vector<Key> place_columns(std::vector<Key> more) {
  more.insert(
      more.begin(),
      {text("latitude", "The column of degrees north; 'latitude' if left out").example("lat"),
       text("longitude", "The column of degrees east; 'longitude' if left out").example("lon")});
  return table_keys(std::move(more), {}, true);
}

Key generate() {
  return section(
             "generate", "Instead of a file: random routes",
             {integer("points", "The total number of points")
                  .at_least(1)
                  .at_most(4294967295)
                  .defaults_to("100000"),
              integer("tracks", "The number of tracks").at_least(1).at_most(1e7).defaults_to("100"),
              integer("seed", "The random seed").at_least(0).defaults_to("1"),
              list("center", "Latitude and longitude", real("", ""))
                  .at_least(2)
                  .at_most(2)
                  .defaults_to("[0, 0]"),
              real("spread", "Routes start within this many metres of it")
                  .at_least(0)
                  .defaults_to("100000"),
              real("speed", "Metres a second").at_least(0).defaults_to("10"),
              text("start", "The time of the first points").defaults_to("2026-01-01T00:00:00Z"),
              text("interval", "The sampling interval").defaults_to("1 second")})
      .starter();
}

Key data() {
  std::vector<Key> all = place_columns(
      {text("time", "The column of times; 'time', if there is one, when left out").example("stamp"),
       text("time_zone", "The zone of times without an offset: UTC, +05:30 or a name")
           .example("Europe/London"),
       text("time_format", "As for strptime, if times are neither ISO 8601 nor Unix time")
           .example("\"%d/%m/%Y %H:%M:%S\""),
       choice("time_unit", "The unit of Unix time; seconds if left out", {"s", "ms", "us", "ns"})
           .example("ms"),
       either("track",
              "The columns that tell tracks apart; if left out, 'track' or 'vehicle', or else the "
              "file",
              {text("", ""), list("", "", text("", "")).at_least(1)})
           .example("[vehicle, trip]"),
       real("max_speed", "Drop GPS outliers that imply more than this many metres a second")
           .above(0)
           .example("50")});
  all[0].help = "GPX, a table or a saved store; or a list of them, or a pattern such as logs/*.gpx";
  all.push_back(generate());
  return section("data", "The GPS fixes: positions with their times", all)
      .one_of({"file", "values", "generate"})
      .required();
}

Key targets() {
  const Key place = section(
      "", "",
      {real("latitude", "Degrees north").required(), real("longitude", "Degrees east").required(),
       text("name", "Its number if left out"), real("radius", "Metres").at_least(0)});
  std::vector<Key> from_file = place_columns(
      {text("name", "The column or property of names; 'name', if there is one, when left out")
           .example("stop"),
       text("radius", "The column or property of radii; 'radius', if there is one, when left out")
           .example("reach")});
  from_file[0].help = "GeoJSON of points, lines and polygons, or a table; or a list of them";
  return either("targets",
                "The geofences: a list of {latitude, longitude, name, radius}, the last two "
                "optional; or a file",
                {section("", "", from_file), list("", "", place).at_least(1)});
}

Key stops() {
  return section("stops", "Instead of targets: stop (stay point) detection",
                 {real("diameter", "Metres; no two points of a stop are farther apart")
                      .at_least(0)
                      .required()
                      .example("50"),
                  text("min_duration", "The shortest time that counts as a stop")
                      .required()
                      .example("2 minutes")});
}

Key encounters() {
  return section(
      "encounters", "Instead of targets: where two tracks met",
      {real("distance", "The greatest distance between two points, in metres")
           .at_least(0)
           .required()
           .example("50"),
       text("within", "The greatest time between them").required().example("10 seconds")});
}

Key summary() {
  return section("summary", "Instead of targets: each track's distance, duration and moving time",
                 {real("moving_speed", "Metres a second, from which a track is moving")
                      .at_least(0)
                      .defaults_to("0.5")});
}

Key query() {
  return section(
             "", "",
             {text("name", "The prefix of its files' names; query1 and so on if left out")
                  .example("depot"),
              targets(),
              real("radius", "Metres, for the points and lines without their own")
                  .at_least(0)
                  .example("300"),
              boolean("interpolate",
                      "Interpolate along great circles, for the times of entry and exit")
                  .defaults_to("false"),
              choice("match",
                     "Whether a point in several targets counts for the nearest or for all",
                     {"nearest", "all"})
                  .defaults_to("nearest"),
              choice("visit_ends", "With on_exit, being seen outside ends a visit too",
                     {"on_gap", "on_exit"})
                  .defaults_to("on_gap"),
              boolean("trips", "List the trips from target to target").defaults_to("false"),
              stops(), encounters(), summary(),
              section(
                  "period",
                  "The time range to search, with both ends; points without a time are left out",
                  {text("from", "A time, or a date for the start of that day")
                       .example("2026-01-26T16:00:00Z"),
                   text("to", "A time, or a date for the end of that day").example("2026-01-27"),
                   text("time_zone",
                        "Of dates, and of times without an offset; data.time_zone if left out")
                       .example("Europe/London")}),
              text("max_gap",
                   "A longer gap is not joined, and ends a visit, an encounter or a stop; "
                   "if left out, 5 minutes, and for stops no limit")
                  .example("5 minutes")})
      .one_of({"targets", "stops", "encounters", "summary"});
}

}  // namespace

std::vector<Key> keys() {
  return {
      data(),
      list("queries", "Searches of the same points; optional with output.store", query())
          .starter("- name: depots\n"
                   "  targets: [{latitude: 0, longitude: 0}, {latitude: 0.4, longitude: -0.3}]\n"
                   "  radius: 20000\n"
                   "  interpolate: true\n"
                   "  match: all\n"
                   "  visit_ends: on_exit")};
}

std::vector<Key> output_keys() {
  return {
      boolean("hits", "Write each query's hits, besides its counts and visits").defaults_to("true"),
      boolean("geojson", "Write GeoJSON beside each CSV file").defaults_to("true"),
      boolean("store", "Save the points as tracks.store, for data.file").defaults_to("false")};
}

}  // namespace sheaf::drivers::tracks
