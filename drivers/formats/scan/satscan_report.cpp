// The text report. Scripts find a cluster's fields by their labels, so those are SaTScan's.

#include <fmt/format.h>

#include "sheaf/formats/scan/detail/results.hpp"
#include "sheaf/solvers/scan/detail/models.hpp"

namespace sheaf::formats::detail {
namespace {

constexpr std::size_t page_width = 95;

std::string two(double value) {
  return std::isinf(value) ? "infinity" : std::isnan(value) ? "n/a" : satscan_number(value, 2);
}

template <class Items, class Show>
std::string list_of(const Items& items, const Show& show) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + show(item);
  return text;
}

std::string trend_text(const ScanTrend& trend) {
  if (std::isnan(trend.percent)) return "undefined";
  if (std::isinf(trend.percent))
    return trend.percent > 0 ? "positive infinity" : "negative infinity";
  return fmt::format("{:.3f}% annual {}", std::abs(trend.percent),
                     trend.percent < 0 ? "decrease" : "increase");
}

/// Such as 4 days, 2.8 years or 27.4 thousand years.
std::string recurrence_text(double time, bool generic) {
  static constexpr std::array scales{"",          " thousand",    " million",    " billion",
                                     " trillion", " quadrillion", " quintillion"};
  if (!generic && time < 365.25) return fmt::format("{:.0f} day{}", time, time < 1.5 ? "" : "s");
  if (!generic) time /= 365.25;
  const bool one = time < 1.05;
  const bool few = time <= 10;
  std::size_t scale = 0;
  for (; time >= (scale == 0 ? 1e4 : 1e3) && scale + 1 < scales.size(); ++scale) time /= 1e3;
  return fmt::format("{:.{}f}{} {}{}", time, !few && time == std::floor(time) ? 0 : 1,
                     scales.at(scale), generic ? "unit" : "year", one ? "" : "s");
}

class Report {
 public:
  explicit Report(const SatscanRun& run) : run_(run) {}

  std::string write() && {
    static constexpr std::array analyses{"Purely Spatial",
                                         "Retrospective Space-Time",
                                         "Prospective Space-Time",
                                         "Retrospective Purely Temporal",
                                         "Prospective Purely Temporal",
                                         "Seasonal Temporal",
                                         "Spatial Variation in Temporal Trends"};
    static constexpr std::array rates{"high", "low", "high or low"};
    text_ = fmt::format("\n{} analysis, by the {} model, for {} rates.\n",
                        analyses.at(static_cast<std::size_t>(options_.analysis)),
                        sheaf::detail::rules_of(options_.model).name,
                        rates.at(static_cast<std::size_t>(options_.rates)));
    section("SUMMARY OF DATA");
    summarise();
    section(result_.clusters.empty() ? "No clusters were found." : "CLUSTERS DETECTED");
    for (std::size_t k = 0; k < result_.clusters.size(); ++k) describe(result_.clusters[k], k + 1);
    if (!result_.gini_coefficients.empty()) section("GINI COEFFICIENTS");
    for (const auto& [fraction, coefficient] : result_.gini_coefficients)
      line("", fmt::format("{:g} percent", 100 * fraction), satscan_number(coefficient, 4), 22);
    if (!result_.notes.empty()) section("NOTES");
    for (const Note& note : result_.notes) text_ += "NOTE: " + note.text + '\n';
    section("PARAMETER SETTINGS");
    line("", "Number of Replications", std::to_string(options_.replicates));
    line("", "Replications drawn", std::to_string(result_.null_maxima.size()));
    text_ += "All the settings are in summary.json.\n";
    section("ADDITIONAL RESULTS FILES");
    return std::move(text_);
  }

 private:
  void section(const char* title) {
    text_ += fmt::format("{:_<{}}\n\n{}\n\n", "", page_width, title);
  }

  /// A long value goes on after a comma, under its start.
  void line(const std::string& lead, const std::string& label, std::string value,
            std::size_t width = 35) {
    std::ranges::replace_if(value, [](unsigned char c) { return c < ' '; }, ' ');
    std::string start = fmt::format("{}{:.<{}}: ", lead, label, width);
    const std::size_t room = page_width - start.size();
    for (std::string_view rest = value; !rest.empty(); start.assign(start.size(), ' ')) {
      std::size_t end = rest.size() > room ? rest.rfind(", ", room - 1) : std::string_view::npos;
      if (end == std::string_view::npos && rest.size() > room) end = rest.find(", ");
      end = std::min(end, rest.size() - 1) + 1;
      text_.append(start).append(rest.substr(0, end)).push_back('\n');
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }

  void field(const std::string& label, const std::string& value) {
    line(lead_, label, value, 22);
    lead_.assign(lead_.size(), ' ');
  }

  [[nodiscard]] bool has_annual_rates() const {
    return options_.model == ScanModel::poisson && !data_.population.empty() &&
           !run_.input.generic_times && data_.boundaries.back() - data_.boundaries.front() > 1;
  }

  [[nodiscard]] double annual_rate(const ScanTally& total) const {
    const auto years =
        static_cast<double>(data_.boundaries.back() - data_.boundaries.front()) / 365.2425;
    return 1e5 * static_cast<double>(total.observed) / total.population / years;
  }

  void summarise() {
    const ScanModel model = options_.model;
    const auto each_set = [&](const char* label, const auto& show) {
      line("", label, list_of(result_.totals, show));
    };
    const auto people = [](const ScanTally& t) { return fmt::format("{:.0f}", t.population); };
    if (model != ScanModel::continuous_poisson && run_.input.timed) {
      line("", "Study period",
           run_.date(data_.boundaries.front()) + " to " + run_.date(data_.boundaries.back() - 1));
    }
    if (!is_purely_temporal(options_.analysis))
      line("", "Number of locations", std::to_string(data_.locations.size()));
    if (!data_.population.empty()) each_set("Population, averaged over time", people);
    if (model == ScanModel::bernoulli) each_set("Total population", people);
    if (model == ScanModel::exponential) each_set("Total individuals", people);
    each_set("Total number of cases",
             [](const ScanTally& t) { return std::to_string(t.observed); });
    if (has_annual_rates())
      each_set("Annual cases / 100000",
               [&](const ScanTally& t) { return satscan_number(annual_rate(t), 1); });
    if (model == ScanModel::normal) {
      each_set("Mean", [](const ScanTally& t) { return two(t.mean_inside); });
      each_set("Variance", [](const ScanTally& t) { return two(t.variance); });
    }
    if (options_.analysis == ScanAnalysis::trends)
      line("", "Time trend", trend_text(result_.totals[0].trend_inside));
  }

  void describe(const ScanCluster& cluster, std::size_t rank) {
    if (rank > 1) text_ += '\n';
    lead_ = fmt::format("{}.", rank);
    const auto id = [&](int member) { return data_.locations[member].id; };
    field("Location IDs included", cluster.everywhere ? "All" : list_of(cluster.members, id));
    if (!cluster.everywhere && run_.shows_coordinates()) locate(cluster);
    if (options_.listing.gini) field("Gini Cluster", cluster.gini ? "Yes" : "No");
    if (result_.plan.time_windows > 1 || is_prospective(options_.analysis))
      field("Time frame", fmt::to_string(fmt::join(run_.dates(cluster), " to ")));
    if (cluster.tallies.size() == 1) tally(cluster, 0);
    if (!run_.has_no_llr()) field("Log likelihood ratio", fmt::format("{:.6f}", cluster.llr));
    if (run_.has_no_llr() || !options_.ellipses.empty())
      field("Test statistic", fmt::format("{:.6f}", cluster.test_statistic));
    judge(cluster);
    if (!cluster.steps.empty()) list_steps(cluster.steps);
    for (std::size_t set = 0; set < cluster.tallies.size() && cluster.tallies.size() > 1; ++set) {
      if (!cluster.tallies[set].counts) continue;
      text_ += fmt::format("{}Data Set #{}\n", lead_, set + 1);
      tally(cluster, set);
    }
  }

  void locate(const ScanCluster& cluster) {
    const ScanPoint& at = run_.input.center(cluster);
    const double east = at[1] > 180 ? at[1] - 360 : at[1];
    const std::string center =
        data_.geographic
            ? fmt::format("({:.6f} {}, {:.6f} {})", std::abs(at[0]), at[0] < 0 ? 'S' : 'N',
                          std::abs(east), east < 0 ? 'W' : 'E')
            : fmt::format("({})", fmt::join(at.begin(), at.begin() + run_.input.dimensions, ","));
    if (options_.ellipses.empty() && data_.network.empty()) {
      field("Coordinates / radius", center + " / " + length(cluster.radius));
    } else {
      field("Coordinates", center);
    }
    if (!options_.ellipses.empty()) {
      field("Semiminor axis", two(cluster.radius));
      field("Semimajor axis", two(cluster.radius * cluster.shape));
      field("Angle (degrees)", two(cluster.angle));
      field("Shape", two(cluster.shape));
    }
    field("Span", length(cluster.span));
  }

  [[nodiscard]] std::string length(double value) const {
    return two(run_.length(value)) + (data_.geographic ? " km" : "");
  }

  void tally(const ScanCluster& cluster, std::size_t set) {
    const ScanModel model = options_.model;
    const ScanTally& own = cluster.tallies[set];
    const auto observed = static_cast<double>(own.observed);
    if (!own.categories.empty()) return list_categories(own);
    if (model == ScanModel::bernoulli || (run_.has_population() && !cluster.everywhere))
      field("Population", fmt::format("{:.0f}", own.population));
    if (model == ScanModel::exponential)
      field("Total individuals", fmt::format("{:.0f}", own.population));
    field("Number of cases", std::to_string(own.observed));
    if (model == ScanModel::normal) {
      field("Mean inside", two(own.mean_inside));
      field("Mean outside", two(own.mean_outside));
      field("Variance", two(own.variance));
      field("Standard deviation", two(std::sqrt(own.variance)));
      return;
    }
    field("Expected cases", two(own.expected));
    if (has_annual_rates())
      field("Annual cases / 100000",
            satscan_number(annual_rate(result_.totals[set]) * observed / own.expected, 1));
    field("Observed / expected", two(observed / own.expected));
    if (run_.has_relative_risk()) field("Relative risk", two(own.relative_risk));
    if (model == ScanModel::bernoulli)
      field("Percent cases in area", satscan_number(100 * observed / own.population, 1));
    if (options_.analysis != ScanAnalysis::trends) return;
    field("Inside time trend", trend_text(own.trend_inside));
    field("Outside time trend", trend_text(own.trend_outside));
  }

  void list_categories(const ScanTally& own) {
    std::vector<ScanCategory> groups;
    std::string names;
    for (const ScanCategory& category : own.categories) {
      const bool joins = !groups.empty() && groups.back().group == category.group;
      names += fmt::format("{}{}", joins ? ", " : groups.empty() ? "[" : "], [", category.value);
      if (!joins) groups.push_back(category);
      groups.back().observed += joins ? category.observed : 0;
      groups.back().expected += joins ? category.expected : 0;
    }
    field("Total cases", std::to_string(own.observed));
    field("Category", names + "]");
    field("Number of cases", list_of(groups, [](auto& g) { return std::to_string(g.observed); }));
    field("Expected cases", list_of(groups, [](auto& g) { return two(g.expected); }));
    field("Observed / expected",
          list_of(groups, [](auto& g) { return two(g.group_observed_over_expected); }));
    field("Relative risk", list_of(groups, [](auto& g) { return two(g.group_relative_risk); }));
    field("Percent cases in area", list_of(groups, [&](auto& g) {
            return satscan_number(
                100 * static_cast<double>(g.observed) / static_cast<double>(own.observed), 1);
          }));
  }

  void list_steps(const std::vector<ScanStep>& steps) {
    field("Steps in risk function", std::to_string(steps.size()));
    field("Radius for each step", list_of(steps, [&](auto& s) { return length(s.radius); }));
    field("Number of cases by step",
          list_of(steps, [](auto& s) { return std::to_string(s.observed); }));
    field("Expected cases by step", list_of(steps, [](auto& s) { return two(s.expected); }));
    field("Relative risk by step", list_of(steps, [](auto& s) { return two(s.relative_risk); }));
  }

  void judge(const ScanCluster& cluster) {
    if (!cluster.p_value) return;
    const auto gumbel = [](double p) {
      return p < 1e-15 ? fmt::format("{:.17f}", p) : satscan_number(p, 2);
    };
    field("P-value", cluster.gumbel ? gumbel(*cluster.p_value)
                                    : fmt::format("{:.{}f}", *cluster.p_value,
                                                  std::to_string(options_.replicates).size()));
    if (run_.output.gumbel && cluster.gumbel_p_value)
      field("Gumbel P-value", gumbel(*cluster.gumbel_p_value));
    if (cluster.recurrence_interval)
      field("Recurrence interval",
            recurrence_text(*cluster.recurrence_interval, run_.input.generic_times));
  }

  const SatscanRun& run_;
  const ScanData& data_ = run_.input.data;
  const ScanOptions& options_ = run_.options;
  const ScanResult& result_ = run_.result;
  std::string text_;
  std::string lead_;  ///< A cluster's number, and then as many spaces.
};

}  // namespace

std::string satscan_report(const SatscanRun& run) { return Report(run).write(); }

}  // namespace sheaf::formats::detail
