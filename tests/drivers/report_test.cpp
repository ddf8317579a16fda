#include <cmath>

#include <gmock/gmock.h>

#include "report/chart.hpp"
#include "report/colour_scale.hpp"
#include "report/heat_map.hpp"
#include "report/image.hpp"

namespace sheaf::report {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(Report, UsersTextStaysText) {
  const std::string hostile = "<script>\"&";
  Report report;
  report.add_message(hostile, true);
  report.add_table(hostile, {{hostile, hostile}});
  report.add_listing(hostile, hostile);
  report.add_figure(hostile, draw(Chart{hostile, hostile, false, {{hostile, {0}, {1}}}}), hostile);
  EXPECT_THAT(report.page(hostile), Not(HasSubstr("<script")));
  EXPECT_THAT(report.page(hostile), HasSubstr("&#60;script&#62;&#34;&#38;"));
}

TEST(Report, ChartsSkipWhatTheyCannotShowAndStaySmall) {
  Series series{"r", {0, 1, 2}, {0, NAN, HUGE_VAL}};
  EXPECT_THAT(draw(Chart{"x", "y", true, {series}}).markup, Not(testing::ContainsRegex("nan|inf")));
  for (int i = 3; i < 200000; ++i) {
    series.x.push_back(i);
    series.y.push_back(i == 123457 ? 1e9 : 1.0 / i);
  }
  const std::string svg = draw(Chart{"x", "y", true, {series}}).markup;
  EXPECT_LT(svg.size(), 20000U);
  EXPECT_THAT(svg, HasSubstr(">1e10<")) << "the spike must survive the thinning";
}

TEST(Report, TickLabelsStayDistinct) {
  const auto chart = [](double from, double to) {
    return draw(Chart{"x", "y", false, {{"", {0, 1}, {from, to}}}}).markup;
  };
  EXPECT_THAT(chart(331000, 331004), AllOf(HasSubstr(">331001<"), HasSubstr(">331002<")));
  EXPECT_THAT(chart(1e8, 1e8 + 1), AllOf(HasSubstr(">y − 100000000<"), HasSubstr(">0.2<")));
  const std::vector<double> close{331000, 331004};
  EXPECT_THAT(detail::ColourScale(close).bar(0, 0, 100), HasSubstr(">331001<"));
}

TEST(Report, BandsLieBehindAndWidenTheAxis) {
  const Series mean{.x = {0, 1}, .y = {0, 0}, .spread = {1, 300}};
  const std::string svg = draw(Chart{"x", "y", false, {{"", {0}, {0}}, mean}}).markup;
  EXPECT_LT(svg.find("<polygon"), svg.find("<polyline"));
  EXPECT_THAT(svg, AllOf(HasSubstr(">-300<"), HasSubstr(">300<")));
}

TEST(Report, ManyDotsAreThinnedButKeepTheirExtremes) {
  Series series{.points = true};
  for (int i = 0; i < 50000; ++i) {
    series.x.push_back(i == 777 ? -5000 : i % 100);
    series.y.push_back(i == 12345 ? 700 : 0);
  }
  const std::string svg = draw(Chart{"x", "y", false, {series}}).markup;
  EXPECT_LT(svg.size(), 50000U);
  EXPECT_THAT(svg, AllOf(HasSubstr(">-5000<"), HasSubstr(">700<"), Not(HasSubstr("<polyline"))));
}

TEST(Report, AnyNumbersMakeAPicture) {
  const std::vector<double> odd{0, 5e-324, 1, 1 + 1e-15, 1.7e308, -1.7e308, HUGE_VAL, NAN};
  for (const double a : odd) {
    for (const double b : odd) {
      const std::vector<double> v{a, b};
      const std::vector<Series> series{{"", v, v, false, false, v}, {"", v, v, false, true}};
      std::string svg = draw(HeatMap{"", "", {a, b}, {b, a}, 2, 1, v, v, v}).markup;
      svg.erase(svg.find("data:"), svg.find('"', svg.find("data:")) - svg.find("data:"));
      for (const bool log_y : {false, true}) svg += draw(Chart{"", "", log_y, series}).markup;
      EXPECT_THAT(svg, Not(testing::ContainsRegex("nan|inf"))) << a << " " << b;
    }
  }
}

TEST(Report, HeatMapsPutTheLowestRowAtTheBottom) {
  const std::vector<double> values{0, 1, 2, NAN};
  const std::vector<double> dots{0.5, 9};
  HeatMap map{"<x>", "y", {0, 1}, {0, 1}, 2, 2, values, dots, dots};
  const detail::ColourScale scale(values);
  const Image image{2, 2, {scale.colour(2), scale.colour(NAN), scale.colour(0), scale.colour(1)}};
  EXPECT_THAT(draw(map).markup, AllOf(HasSubstr(data_uri(image)), Not(HasSubstr("<x>")),
                                      HasSubstr("\"M269.0 192.0h0\"")));
  map.rows = 3;
  EXPECT_THROW(draw(map), std::invalid_argument);
}

TEST(Report, PicturesAreEmbeddedPngs) {
  const std::string uri = data_uri({1, 1, {Colour{}}});
  EXPECT_THAT(uri, testing::StartsWith("data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"));
  EXPECT_EQ((uri.size() - uri.find(',') - 1) % 4, 0U);
}

}  // namespace
}  // namespace sheaf::report
