#include <cmath>

#include <gmock/gmock.h>

#include "report/chart.hpp"
#include "report/image.hpp"

namespace sheaf::report {
namespace {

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

TEST(Report, PicturesAreEmbeddedPngs) {
  const std::string uri = data_uri({1, 1, {Colour{}}});
  EXPECT_THAT(uri, testing::StartsWith("data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"));
  EXPECT_EQ((uri.size() - uri.find(',') - 1) % 4, 0U);
}

}  // namespace
}  // namespace sheaf::report
