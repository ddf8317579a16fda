// What a polygon's rings mean, and which shapes are refused.

#include <gmock/gmock.h>

#include "support/files.hpp"
#include "support/spaces.hpp"
#include "support/tracks.hpp"

namespace sheaf::test {
namespace {

using Line = TrackShape::Line;
using testing::HasSubstr;

SHEAF_SUITE_ON_EACH_SPACE(TrackPolygons);

TEST_P(TrackPolygons, CutAndUncutRingsHoldWhatTheyShould) {
  const Line places = line_of({180, 5,  -180, 5,  175, 5,  -175, 5,   185, 5,   0,   5,
                               0,   85, 77,   90, 180, 85, 0,    -85, 33,  -90, 170, 10});
  TrackPoints points;
  for (const TrackPlace& place : places) add_point(points, place, 0);
  TrackStore store(GetParam(), points);
  const auto expect = [&](TrackShape shape, const std::string& wanted, bool short_way) {
    for (int winding = 0; winding < 2; ++winding) {
      const TrackShapes shapes({shape});
      store.search({.shapes = shapes});
      std::string held(places.size(), '.');
      for (const std::uint32_t number : store.hits().points.number) held[number] = 'x';
      EXPECT_EQ(held, wanted);
      EXPECT_EQ(shapes.notes().size(), short_way ? 1 : 0) << wanted;
      for (Line& ring : shape.polygons[0]) std::ranges::reverse(ring);
    }
  };
  TrackShape cut = polygon_of({{170, 0, 180, 0, 180, 10, 170, 10, 170, 0}});
  expect(cut, "xxx........x", false);
  cut.polygons.push_back({line_of({-180, 0, -170, 0, -170, 10, -180, 10})});
  expect(cut, "xxxxx......x", false);
  expect(polygon_of({{170, 0, 190, 0, 190, 10, 170, 10}}), "xxxxx......x", false);
  expect(polygon_of({{170, 0, -170, 0, -170, 10, 170, 10}}), "xxxxx......x", true);
  expect(polygon_of({{170, 0, 180, 0, -180, 0, -170, 0, -170, 10, -180, 10, 180, 10, 170, 10}}),
         "xxxxx......x", true);
  expect(polygon_of({{170, 0, -170, 0, -170, 10, 170, 10}, {-178, 1, 175, 1, 175, 9, -178, 9}}),
         "..xxx......x", true);
  expect(polygon_of({{-180, -90, 180, -90, 180, 90, -180, 90}}), "xxxxxxxxxxxx", false);
  expect(polygon_of({{-180, 0, 180, 0, 180, 9, -180, 9}}), "xxxxxx......", false);
  for (const double east : {180.00000000000006, 180.00001})
    expect(polygon_of({{-180, 80, east, 80, east, 89, -180, 89}}), "......x.x...", false);
  expect(polygon_of({{-180, 80, 179.99999, 80, 180, 89, -180, 89}}), "......x.x...", false);
  expect(polygon_of({{-180, 80, 0, 81, 180, 80, 180, 90, -180, 90}}), "......xxx...", false);
  expect(polygon_of({{0, 80, 120, 80, -120, 80}}), "......xxx...", true);
  expect(polygon_of({{-180, -80, -60, -80, 60, -80, 180, -80}}), ".........xx.", true);
  expect(polygon_of({{0, 1, 120, 1, -120, 1}, {5, 87, 125, 87, -115, 87}}), "xxxxxxx.x..x", true);
  expect(polygon_of({{0, -1, 120, -1, -120, -1}}), ".........xx.", true);
}

TEST(TrackShapes, BadOnesAreRefusedByName) {
  const auto refusal = [](const TrackShape& shape) {
    return thrown_by<TrackRowError>([&] { return TrackShapes({{"", {{0, 0}}}, shape}); });
  };
  const std::string crossing = "the target 'zone' has a ring that crosses itself";
  for (const std::vector<double>& ring :
       std::vector<std::vector<double>>{{0, 0, 2, 2, 2, 0, 0, 2},
                                        {0, 0, 1, 1, 2, 2, 2, 0, 1, 1, 0, 2},
                                        {0, 0, 2, 2, 2, 0, 1, 1, 0, 2}})
    EXPECT_EQ(refusal(polygon_of({ring})), crossing + " at longitude 1, latitude 1");
  EXPECT_THAT(refusal(polygon_of({{179, 0, -179, 2, -179, 0, 179, 2}})), HasSubstr(crossing));
  EXPECT_THAT(refusal(polygon_of({{0, 80, 120, 80, -120, 80, 0, 70, 120, 70, -120, 70}})),
              HasSubstr(crossing));
  EXPECT_THAT(refusal(polygon_of({{-9, -9, 9, -9, 0, 9}, {0, 0, 2, 2, 2, 0, 0, 2}})),
              HasSubstr(crossing));
  EXPECT_NO_THROW(TrackShapes({polygon_of({{0, 0, 1, 1, 2, 0, 2, 2, 1, 1, 0, 2}})}));  // it touches
  // A spike down the east side and back, whose end is rounded to either side of that edge.
  for (const double x : {2 - 1e-6, 2 + 1e-6}) {
    std::vector<double> ring{0, 2, 2, 2, 2, 0, x, 1, 0, 1};
    for (int start = 0; start < 5; ++start) {
      EXPECT_NO_THROW(TrackShapes({polygon_of({ring})}));
      std::ranges::rotate(ring, ring.begin() + 2);
    }
  }
  EXPECT_THAT(refusal(polygon_of({{0, 2, 2, 2, 2, 0, 2.001, 1, 0, 1}})), HasSubstr(crossing));
  EXPECT_THAT(refusal(polygon_of({{0, 0, 1, 1 + 1e-7, 2, 2, 2, 0, 0, 2}})), HasSubstr(crossing));
  for (const std::vector<double>& stray :
       std::vector<std::vector<double>>{{-9, -9, 9, -9, 0, 9}, {5, 0, 6, 0, 6, 1}})
    EXPECT_THAT(refusal(polygon_of({{0, 0, 1, 0, 1, 1}, stray})), HasSubstr("a hole outside"));
  EXPECT_THAT(refusal(polygon_of({{0, 0, 1, 1, 0, 0}})), HasSubstr("fewer than three corners"));
  EXPECT_THAT(refusal(polygon_of({{0, 0, 1, 1, 3e5, 4e5}})), HasSubstr("is not in degrees"));
  EXPECT_EQ(refusal({}), "the target 2 has no point, line or polygon");
  EXPECT_THAT(refusal({"", {}, {{{0, 0}}}}), HasSubstr("fewer than two"));
  EXPECT_THAT(refusal({"", {{0, 0}}, {}, {}, -1}), HasSubstr("negative"));
}

}  // namespace
}  // namespace sheaf::test
