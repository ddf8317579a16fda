#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/detail/track_columns.hpp"
#include "support/mutate.hpp"
#include "support/program.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using formats::detail::TimeReader;
using formats::detail::TimeRules;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string stored = SHEAF_SOURCE_DIR "/tests/stored/tracks_1.store";
const std::string near_zero =
    "\nqueries: [{name: q, targets: [{latitude: 0, longitude: 0}], radius: 500}]";
const std::string two_tracks =
    R"(<g:gpx xmlns:g="http://www.topografix.com/GPX/1/0" xmlns:x="urn:x">
<g:time>2001-01-01T00:00:00Z</g:time><g:wpt lat="0" lon="0"/><g:rte><g:rtept lat="0" lon="0"/></g:rte>
<g:trk><g:name> A &amp; <![CDATA[B]]> </g:name><g:trkseg>
<g:trkpt lon="0.001" lat="0"><g:name>no</g:name><g:time> 2026-01-01T00:00:01 </g:time></g:trkpt>
<g:trkpt lat="1" lon="2"><x:time>9</x:time><g:extensions><g:time>9</g:time></g:extensions></g:trkpt>
</g:trkseg></g:trk><g:trk><g:trkseg><g:trkpt lat="0" lon="0"/></g:trkseg></g:trk></g:gpx>)";

TEST(TrackTimes, EverySpellingGivesItsInstant) {
  const std::vector<std::pair<std::string, TimeRules>> same{
      {"2018-03-19T15:49:10-07:00", {}},
      {"2018-03-19 22:49:10.000Z", {"Asia/Tokyo"}},
      {"20180320T041910+0530", {}},
      {"2018-03-19 23:49:10+01", {}},
      {"2018/03/19 22:49:10 UTC", {}},
      {"2018-03-19 15:49:10", {"America/Los_Angeles"}},
      {"2018-03-19 15:49:10", {"-07:00"}},
      {"1521499750", {}},
      {"1521499750000", {.unit = 1000000}},
      {"1521499750000000000", {.unit = 1}},
      {"19/3/2018 23:49:10", {"Europe/Paris", "%d/%m/%Y %H:%M:%S"}},
      {"20180319224910", {"UTC", "%Y%m%d%H%M%S"}},
      {"Mar 19 2018 03:49:10.0 PM -0700", {"", "%b %d %Y %I:%M:%S.%f %p %z"}}};
  for (const auto& [text, rules] : same)
    EXPECT_EQ(formats::detail::format_time(TimeReader(rules).read(text)), "2018-03-19T22:49:10Z")
        << text;
  const TimeReader plain(TimeRules{});
  for (const char* text : {"1969-12-31T23:59:59.250Z", "2024-02-29T00:00:00.000000001Z"}) {
    EXPECT_EQ(formats::detail::format_time(plain.read(text)), text);
    EXPECT_EQ(TimeReader({"UTC", "%FT%TZ"}).read(text), plain.read(text));
  }
  EXPECT_EQ(plain.read("1521499750.25"), 1521499750250000000);
  const TimeReader london({"Europe/London"});
  EXPECT_EQ(london.read_bound("2026-03-29", false), plain.read("2026-03-29T00:00Z"));
  EXPECT_EQ(london.read_bound("2026-03-29", true), plain.read("2026-03-29T23:00Z") - 1);
  EXPECT_EQ(formats::detail::parse_duration("1.5 Hours"), formats::detail::parse_duration("5400s"));
}

TEST(TrackTimes, DoubtIsAnError) {
  const std::vector<std::tuple<std::string, TimeRules, std::string>> cases{
      {"2026-01-01 10:00", {}, "set 'time_zone'"},
      {"03/04/2026 10:00", {"UTC"}, "the day or the month first; set 'time_format'"},
      {"1521499750000", {}, "set 'time_unit'"},
      {"20260126", {}, "set 'time_unit'"},
      {"2026-01-26", {"UTC"}, "not a date and time"},
      {"2026-02-30T00:00:00Z", {}, "not a time"},
      {"2026-01-01T24:00:01Z", {}, "not a date and time"},
      {"0001-01-01T00:00:00Z", {}, "1678 to 2261"},
      {"31/02/2026", {"UTC", "%d/%m/%Y"}, "not a time"},
      {"2026-03-29 01:30", {"Europe/London"}, "skipped by a clock change"},
      {"25.10.2026 01:30", {"Europe/London", "%d.%m.%Y %H:%M"}, "repeated by a clock change"},
      {"", {"Mars/Olympus"}, "not a time zone"},
      {"", {"UTC", "%H:%M"}, "needs a year"},
      {"", {"UTC", "%F %H:%m"}, "repeats a field"}};
  for (const auto& c : cases) {
    EXPECT_THAT(thrown_by([&] { return TimeReader(std::get<1>(c)).read(std::get<0>(c)); }),
                HasSubstr(std::get<2>(c)));
  }
}

TEST(TrackNames, ANoBreakSpaceMakesNoOtherTrack) {
  const formats::TableColumn names{.characters = "van 1van\u00A01van 1\u00A0van 2",
                                   .ends = {5, 11, 18, 23}};
  formats::TrackFile file;
  formats::detail::number_tracks(std::array{names, names}, file);
  EXPECT_THAT(file.track, ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(file.names, ElementsAre("van 1/van 1", "van 2/van 2"));
}

TEST(TrackFuzz, DamagedInputIsRefusedOrWellFormed) {
  const Folder folder;
  std::mt19937 random(1);
  const std::string store = read_file(stored);
  const TimeReader free_form({"Europe/London"});
  const TimeReader formatted({"UTC", "%d/%m/%Y %T"});
  for (int trial = 0; trial < 1000; ++trial) {
    try {
      const formats::TrackFile file =
          formats::read_gpx(folder.write("a.gpx", mutate(two_tracks, random)));
      ASSERT_EQ(file.latitude.size(), file.time.size());
      for (const std::int32_t track : file.track) ASSERT_LT(track, std::ssize(file.names));
    } catch (const formats::InputError& error) {
      ASSERT_THAT(error.what(), HasSubstr("a.gpx:"));
    }
    if (const std::string changed = mutate(store, random); changed != store) {
      ASSERT_THROW(formats::read_track_store(folder.write("a.store", changed)),
                   formats::InputError);
    }
    for (const std::string seed :
         {"2018-03-19T15:49:10.5-07:00", "1521499750.5", "19/03/2018 15:49:10"}) {
      std::int64_t time = formats::no_time;
      try {
        time = (seed[2] == '/' ? formatted : free_form).read(mutate(seed, random));
      } catch (const std::invalid_argument&) {
        continue;
      }
      if (time == formats::no_time) continue;
      ASSERT_EQ(free_form.read(formats::detail::format_time(time)), time);
    }
  }
}

class TrackRuns {
 protected:
  Finished run(const std::string& input, const std::string& flags = "") {
    folder.write("in.yaml", "problem: tracks\n" + input + "\n");
    return run_sheaf(folder, "run in.yaml --json " + flags);
  }
  std::string file(const std::string& name) { return read_file(folder / ("out/" + name)); }
  std::vector<std::string> column(const std::string& kind, const std::string& name) {
    const formats::Table table =
        formats::read_table(folder / ("out/q." + kind + ".csv"),
                            {{name, formats::ColumnRequest::Kind::text, false, true}});
    std::vector<std::string> texts;
    texts.reserve(table.rows());
    for (std::int64_t row = 0; row < table.rows(); ++row)
      texts.emplace_back(table.columns[0].text(row));
    return texts;
  }

  Folder folder;
};

class TracksDriver : public TrackRuns, public testing::Test {
 protected:
  TracksDriver() {
    folder.write("d.csv",
                 "track,time,latitude,longitude\n"
                 "=a,2026-01-01T00:20:00Z,0,0.001\n=a,2026-01-01T00:00:00Z,0,0.002\n"
                 "=a,2026-01-01T00:05:00Z,0,0\n<b>,,0,359.999\n,2026-01-02T00:00:00Z,5,5\nc,,,\n");
  }
  const std::string data = "data: {file: d.csv}";
};

TEST_F(TracksDriver, WritesHitsCountsVisitsAndAMap) {
  const json results = run(data + near_zero).results();
  EXPECT_EQ(results["points"], 5);
  EXPECT_EQ(results["points_without_time"], 1);
  EXPECT_EQ(results["dropped_rows"], 1);
  EXPECT_EQ(results["tracks"], 3);
  EXPECT_THAT(column("hits", "point"), ElementsAre("4", "2", "3", "1"));
  EXPECT_THAT(column("hits", "track"), ElementsAre("<b>", "'=a", "'=a", "'=a"));
  EXPECT_THAT(column("counts", "visits"), ElementsAre("2"));
  EXPECT_THAT(column("visits", "closest_time"),
              ElementsAre("2026-01-01T00:05:00Z", "2026-01-01T00:20:00Z"));
  const json first = json::parse(file("q.hits.geojson"))["features"][0];
  EXPECT_TRUE(first["properties"]["time"].is_null());
  EXPECT_NEAR(first["geometry"]["coordinates"][0], -0.001, 1e-12);
  EXPECT_THAT(file("report.html"), HasSubstr("Map of q"));

  std::filesystem::remove_all(folder / "out");
  run(data + near_zero + "\noutput: {hits: false, geojson: false}");
  EXPECT_FALSE(std::filesystem::exists(folder / "out/q.hits.csv"));
  EXPECT_FALSE(std::filesystem::exists(folder / "out/q.visits.geojson"));
}

TEST_F(TracksDriver, FindsVehiclesAndTimesOrSaysThatItDidNot) {
  folder.write("v.csv", "Vehicle,latitude,longitude,stamp\na,0,0,2026-06-01T23:30:00.5Z\nb,0,0,\n");
  const std::string day =
      "\nqueries: [{targets: [{latitude: 0, longitude: 0}], radius: 1, period: {from: "
      "2026-06-02}}]";
  EXPECT_THAT(run("data: {file: v.csv}" + day).err, HasSubstr("no point has a time"));
  const json results = run("data: {file: v.csv, time: stamp, time_format: '%FT%T.%fZ', time_zone: "
                           "'+01:00'}\noutput: {store: true}" +
                           day)
                           .results();
  EXPECT_EQ(results["tracks"], 2);
  EXPECT_EQ(results["first_time"], "2026-06-01T23:30:00.500Z");
  EXPECT_EQ(run("data: {file: out/tracks.store, time_zone: '+01:00'}" + day)
                .results()["queries"][0]["hits"],
            1);
}

TEST_F(TracksDriver, TargetsComeFromATableAndADateIsAWholeDay) {
  folder.write("t.csv", "name,latitude,longitude,radius\n<i>x,0,0,150\n,5,5,\n");
  const std::string query = "\n- {targets: {file: t.csv}, radius: 1, period: ";
  const json queries = run(data + "\nqueries:" + query + "{to: 2026-01-01}}" + query +
                           "{from: 2026-01-02}}" + query + "{to: 2026-01-01, time_zone: -01:00}}")
                           .results()["queries"];
  EXPECT_EQ(queries[0]["hits_per_target"], json({2, 0}));
  EXPECT_EQ(queries[1]["hits_per_target"], json({0, 1}));
  EXPECT_EQ(queries[2]["hits_per_target"], json({2, 1}));
  EXPECT_THAT(file("report.html"), Not(HasSubstr("<i>x")));
}

TEST_F(TracksDriver, ReadsOnlyTrackPointsFromAPatternOfGpxFiles) {
  folder.write("b.gpx", two_tracks);
  folder.write("a.gpx", two_tracks);
  const json results = run("data: {file: '*.gpx'}" + near_zero).results();
  EXPECT_EQ(results["points"], 6);
  EXPECT_EQ(results["points_without_time"], 4);
  EXPECT_THAT(column("hits", "track"),
              ElementsAre("a.gpx #2", "b.gpx #2", "A & B", "A & B (b.gpx #1)"));
}

TEST_F(TracksDriver, AStoreGivesTheSameHits) {
  for (const std::string& source :
       {data, std::string("data: {generate: {points: 1100000, spread: 9000, speed: 0.1}}")}) {
    const std::string query =
        "\nqueries: [{name: q, targets: [{latitude: 0, longitude: 0}], radius: 1500}]";
    ASSERT_EQ(run(source + query + "\noutput: {store: true, geojson: false}").status, 0);
    const std::string hits = file("q.hits.csv");
    ASSERT_EQ(run("data: {file: out/tracks.store}" + query + "\noutput: {geojson: false}").status,
              0);
    EXPECT_TRUE(file("q.hits.csv") == hits);
  }
  EXPECT_EQ(run(data + "\noutput: {store: true}").results()["queries"], json::array());
}

TEST_F(TracksDriver, OpensAStoreOfVersionOne) {
  ASSERT_EQ(run("data: {file: " + stored + "}" + near_zero).results()["points"], 3);
  EXPECT_THAT(column("hits", "point"), ElementsAre("3", "1"));
  EXPECT_THAT(column("hits", "track"), ElementsAre("fox", "owl"));
  EXPECT_THAT(column("hits", "time"), ElementsAre("", "2026-01-01T00:00:00.500Z"));
}

TEST_F(TracksDriver, BadInputExitsTwoWithItsPlaceAndCause) {
  const auto refuses = [&](const std::string& input, const std::string& message) {
    const Finished refused = run(input);
    EXPECT_EQ(refused.status, 2) << input;
    EXPECT_THAT(refused.err, HasSubstr(message));
  };
  const std::string open = "<gpx><trk><trkseg>\n";
  std::string deep = open;
  for (int level = 0; level < 62; ++level) deep += "<a>";
  std::string newer = read_file(stored);
  newer[8] = 2;
  const std::vector<std::array<std::string, 3>> files{
      {"b.gpx", open + "<trkpt lat='1' lon='2'>", "b.gpx:2: broken XML"},
      {"b.gpx", open + "<trkpt lat='1,5' lon='2'/>", "b.gpx:2: lat: '1,5' is not a number"},
      {"b.gpx", open + "<trkpt lat='120' lon='2'/></trkseg></trk></gpx>",
       "b.gpx:2: the latitude 120"},
      {"b.gpx", open + "<trkpt lat='1' lon='2'>\n<time>noon</time>",
       "b.gpx:3: 'noon' is not a time"},
      {"b.gpx", "<gpx><trk><trkpt/>", "out of place"},
      {"b.gpx", "<!DOCTYPE gpx [<!ENTITY a 'b'>]><gpx/>", "b.gpx:1: GPX has no DOCTYPE"},
      {"b.gpx", deep, "limit of 64"},
      {"b.gpx", "<gpx/>", "no track points"},
      {"b.csv", "latitude,longitude\n1,2\n\n120,2\n", "b.csv:4: the latitude 120"},
      {"b.csv", "latitude,longitude,time\n1,2,\n1,2,2026-01-01 10:00\n",
       "b.csv:3: '2026-01-01 10:00' has no offset"},
      {"b.store", newer, "format version 2"},
      {"b.store", read_file(stored).substr(0, 60), "cut short"}};
  for (const auto& [name, content, message] : files) {
    folder.write(name, content);
    refuses(fmt::format("data: {{file: {}}}{}", name, near_zero), message);
  }
  refuses("data: {file: 'x*.csv'}" + near_zero, "no file matches");
  refuses("data: {file: [d.csv, 'd*.csv']}" + near_zero, "named twice");
  refuses("data: {file: [d.csv, b.gpx]}" + near_zero, "differ in kind");
  refuses("data: {file: b.gpx, time_unit: s}" + near_zero, "only for tables");
  refuses(data, "give some 'queries'");
  const std::string query = data + "\nqueries:\n- {targets: [{latitude: 0, longitude: 0}]";
  refuses(query + "}", "has no radius");
  refuses(query + ", radius: 1, name: a/b}", "this names files");
  refuses(query + ", radius: 1, max_gap: 5}", "not a duration");
  refuses(query + ", radius: 1, period: {from: 2026-01-02, to: 2026-01-01}}", "'to' is before");
  refuses(query + ", radius: 1}\n- {name: Query1, targets: {file: d.csv}}", "also named");
}

class TracksReference : public TrackRuns, public OnEachSpace {
 protected:
  struct Wanted {
    std::vector<int> hits;
    double sum;
    std::vector<int> alone;  ///< The hits of each target without the others.
  };

  /// `wanted` is for the period, then for all times. Returns the number of points in each track.
  std::vector<int> check(const std::string& name, const std::array<int, 2>& points,
                         const std::array<std::string, 2>& span,
                         const std::vector<std::array<double, 2>>& places, int radius,
                         const std::string& period, const std::array<Wanted, 2>& wanted) {
    std::string input =
        fmt::format("data: {{file: {}/{}}}\nqueries:", reference_file("tracks").string(), name);
    std::vector<std::string> targets;
    targets.reserve(places.size() + 1);
    for (const auto& [north, east] : places)
      targets.push_back(fmt::format("{{latitude: {}, longitude: {}}}", north, east));
    targets.push_back(fmt::to_string(fmt::join(targets, ", ")));
    for (const std::string& when : {period, std::string()}) {
      for (const std::string& some : targets)
        input +=
            fmt::format("\n- {{targets: [{}], radius: {}, period: {{{}}}}}", some, radius, when);
    }
    input += "\n- {name: q, targets: [{latitude: 0, longitude: 0}], radius: 2e7}";
    const json results = run(input, "--space " + to_string(GetParam())).results();
    segments = results.value("points_per_segment", json());
    EXPECT_EQ(results["points"], points[0]);
    EXPECT_EQ(results["points_without_time"], points[1]);
    for (int k = 0; k < 2; ++k) {
      for (int t = 0; t < 3; ++t)
        EXPECT_EQ(results["queries"][4 * k + t]["hits"], wanted[k].alone[t]);
      EXPECT_EQ(results["queries"][4 * k + 3]["hits_per_target"], json(wanted[k].hits));
      EXPECT_NEAR(results["queries"][4 * k + 3]["distance_sum"], wanted[k].sum, 1e-5);
    }
    const std::vector<std::string> times = column("hits", "time");
    EXPECT_EQ(times.at(points[1]), span[0]);
    EXPECT_EQ(times.back(), span[1]);
    std::map<std::string, int> sizes;
    for (const std::string& track : column("hits", "track")) ++sizes[track];
    std::vector<int> counts(results["tracks"].get<std::size_t>() - sizes.size());
    for (const auto& size : sizes) counts.push_back(size.second);
    return counts;
  }

  json segments;
};

INSTANTIATE_TEST_SUITE_P(Spaces, TracksReference, testing::ValuesIn(built_spaces()),
                         [](const auto& space) { return to_string(space.param); });

TEST_P(TracksReference, PublicTracks) {
  SHEAF_NEEDS_REFERENCE_DATA();
  check("Friday-Evening-Run.gpx", {17, 0}, {"2025-05-02T15:51:15.692Z", "2025-05-02T16:34:05Z"},
        {{51.902, 4.069}, {51.9035, 4.064}, {51.9017, 4.0605}}, 50,
        "from: 2025-05-02T15:51:21.195Z, to: 2025-05-02T16:33:52Z",
        {{{{3, 5, 3}, 178.844181, {3, 5, 3}}, {{4, 5, 8}, 234.747615, {4, 5, 8}}}});
  EXPECT_EQ(segments, json({4, 5, 8}));
  check("garmin-desktop-bom.gpx", {2718, 0}, {"2019-12-11T05:08:15Z", "2019-12-11T15:25:55Z"},
        {{43.8654, 11.8432}, {43.8587, 11.8442}, {43.89, 11.886}}, 500,
        "from: 2019-12-11T08:06:14Z, to: 2019-12-11T12:58:28Z",
        {{{{64, 250, 94}, 108819.438797, {99, 257, 94}},
          {{119, 250, 160}, 138544.237841, {154, 257, 160}}}});
  const std::vector<int> walks = check(
      "korita-zbevnica.gpx", {871, 358}, {"2010-10-03T09:36:30Z", "2010-10-03T13:19:31Z"},
      {{45.3806, 14.1445}, {45.458, 14.009}, {45.459, 14.016}}, 400,
      "from: 2010-10-03T10:13:19Z, to: 2010-10-03T12:15:00Z",
      {{{{0, 49, 55}, 24543.109524, {0, 75, 55}}, {{31, 78, 96}, 42959.458653, {31, 104, 96}}}});
  EXPECT_THAT(walks, testing::UnorderedElementsAre(0, 358, 176, 337));
  EXPECT_EQ(segments, json({0, 358, 176, 337}));
  const std::vector<int> trips =
      check("route14_outbound.csv, time: timestamp, time_zone: UTC, track: [vehicle_id, trip_id]",
            {1533, 0}, {"2026-01-26T15:55:12Z", "2026-01-26T18:19:36Z"},
            {{53.4075, -2.982}, {53.4086, -2.979}, {53.4366, -2.933}}, 300,
            "from: 2026-01-26T16:09:05Z, to: 2026-01-26T17:15:14Z",
            {{{{110, 37, 39}, 17295.412547, {126, 133, 39}},
              {{235, 69, 81}, 35407.745448, {264, 265, 81}}}});
  EXPECT_EQ(trips.size(), 16U);
}

}  // namespace
}  // namespace sheaf::test
