// The text report. Scripts find a cluster's fields by their labels, so those are SaTScan's.

#include <algorithm>
#include <map>
#include <set>
#include <span>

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
  explicit Report(const SatscanRun& run) : run_(run) {
    for (int i = 0; i < std::ssize(result_.locations); ++i) {
      if (const int first = result_.locations[i].merged_into; first != i)
        joined_[first].insert(data_.locations[i].id);
    }
    for (std::size_t k = 0; k < result_.clusters.size() && options_.listing.gini; ++k) {
      for (const int member : result_.clusters[k].members) holders_[member].push_back(k + 1);
    }
  }

  std::string write() && {
    static constexpr std::array analyses{"Purely Spatial",
                                         "Retrospective Space-Time",
                                         "Prospective Space-Time",
                                         "Retrospective Purely Temporal",
                                         "Prospective Purely Temporal",
                                         "Seasonal Temporal",
                                         "Spatial Variation in Temporal Trends"};
    static constexpr std::array rates{"high", "low", "high or low"};
    // rsatscan's summary goes by the numbers of the lines: 9 to 11, and from 15.
    text_ = fmt::format("\n\n\n\n\n\n\n{} analysis\nfor {} rates\nby the {} model.\n",
                        analyses.at(static_cast<std::size_t>(options_.analysis)),
                        rates.at(static_cast<std::size_t>(options_.rates)),
                        sheaf::detail::rules_of(options_.model).name);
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
    if (model == ScanModel::bernoulli) {
      each_set("Percent cases", [](const ScanTally& t) {
        return satscan_number(100 * static_cast<double>(t.observed) / t.population, 1);
      });
    }
    if (model == ScanModel::exponential) {
      each_set("Total censored", [](const ScanTally& t) {
        return std::to_string(std::llround(t.population) - t.observed);
      });
    }
    if (has_annual_rates())
      each_set("Annual cases / 100000",
               [&](const ScanTally& t) { return satscan_number(annual_rate(t), 1); });
    if (model == ScanModel::normal) {
      each_set("Mean", [](const ScanTally& t) { return two(t.mean_inside); });
      each_set("Variance", [](const ScanTally& t) { return two(t.variance); });
      each_set("Standard deviation", [](const ScanTally& t) { return two(std::sqrt(t.variance)); });
    }
    if (options_.analysis == ScanAnalysis::trends)
      line("", "Time trend", trend_text(result_.totals[0].trend_inside));
  }

  void describe(const ScanCluster& cluster, std::size_t rank) {
    if (rank > 1) text_ += '\n';
    lead_ = fmt::format("{}.", rank);
    field("Location IDs included", cluster.everywhere ? "All" : ids_of(cluster.members));
    if (options_.listing.gini) field("Overlap with clusters", overlaps(cluster, rank));
    if (!cluster.everywhere && run_.shows_coordinates()) locate(cluster);
    if (options_.listing.gini) field("Gini Cluster", cluster.gini ? "Yes" : "No");
    if (result_.plan.time_windows > 1 || is_prospective(options_.analysis))
      field("Time frame", fmt::to_string(fmt::join(run_.dates(cluster), " to ")));
    if (!run_.has_several_sets()) tally(cluster, 0);
    if (!run_.has_no_llr()) field("Log likelihood ratio", fmt::format("{:.6f}", cluster.llr));
    if (run_.has_no_llr() || !options_.ellipses.empty())
      field("Test statistic", fmt::format("{:.6f}", cluster.test_statistic));
    if (run_.output.rank) place_among_replicates(cluster, rank);
    judge(cluster);
    if (!cluster.steps.empty()) list_steps(cluster.steps, cluster.members);
    for (std::size_t set = 0; set < cluster.tallies.size() && run_.has_several_sets(); ++set) {
      if (!cluster.tallies[set].counts) continue;
      text_ += fmt::format("{0}Data Set #{1} (set {1})\n", lead_,
                           run_.input.set_number(static_cast<int>(set)));
      tally(cluster, set);
    }
  }

  [[nodiscard]] std::string ids_of(std::span<const int> members) const {
    return list_of(members, [&](int member) {
      const std::string& id = data_.locations[member].id;
      const auto others = joined_.find(member);
      return others == joined_.end() ? id
                                     : fmt::format("{}, {}", id, fmt::join(others->second, ", "));
    });
  }

  [[nodiscard]] std::string overlaps(const ScanCluster& cluster, std::size_t rank) const {
    std::set<std::size_t> others;
    for (const int member : cluster.members)
      others.insert(holders_.at(member).begin(), holders_.at(member).end());
    others.erase(rank);
    return others.empty() ? "No Overlap" : fmt::to_string(fmt::join(others, ", "));
  }

  /// An iterative scan has new replicates for each cluster.
  [[nodiscard]] const std::vector<double>& maxima_for(std::size_t rank) const {
    return options_.iterations && rank > 1 ? result_.later_null_maxima.at(rank - 2)
                                           : result_.null_maxima;
  }

  void place_among_replicates(const ScanCluster& cluster, std::size_t rank) {
    const std::vector<double>& maxima = maxima_for(rank);
    if (maxima.empty()) return;
    const auto reached = std::ranges::count_if(
        maxima, [&](double maximum) { return maximum > cluster.test_statistic - 1e-9; });
    field("Monte Carlo rank", fmt::format("{}/{}", reached + 1, maxima.size() + 1));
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
    // One of several data sets may have nobody in the cluster.
    const double ratio = own.expected > 0 ? observed / own.expected : 0;
    field("Expected cases", two(own.expected));
    if (has_annual_rates())
      field("Annual cases / 100000", satscan_number(annual_rate(result_.totals[set]) * ratio, 1));
    field("Observed / expected", two(ratio));
    if (run_.has_relative_risk())
      field("Relative risk", two(own.expected > 0 ? own.relative_risk : 0));
    if (model == ScanModel::bernoulli)
      field("Percent cases in area",
            satscan_number(observed > 0 ? 100 * observed / own.population : 0, 1));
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

  void list_steps(const std::vector<ScanStep>& steps, std::span<const int> members) {
    field("Steps in risk function", std::to_string(steps.size()));
    for (std::size_t k = 0, first = 0; k < steps.size(); first = steps[k++].members)
      field(fmt::format("Step {}", k + 1), ids_of(members.first(steps[k].members).subspan(first)));
    field("Radius for each step", list_of(steps, [&](auto& s) { return length(s.radius); }));
    field("Number of cases by step",
          list_of(steps, [](auto& s) { return std::to_string(s.observed); }));
    field("Expected cases by step", list_of(steps, [](auto& s) { return two(s.expected); }));
    field("Observed/expected by step", list_of(steps, [](auto& s) {
            return two(static_cast<double>(s.observed) / s.expected);
          }));
    field("Relative risk by step", list_of(steps, [](auto& s) { return two(s.relative_risk); }));
  }

  void judge(const ScanCluster& cluster) {
    if (!cluster.p_value) return;
    const auto gumbel = [](double p) {
      return p <= 1e-17 ? "< " + satscan_number(p, 1) : satscan_number(p, 2);
    };
    field("P-value", cluster.gumbel ? gumbel(*cluster.p_value)
                                    : fmt::format("{:.{}f}", *cluster.p_value,
                                                  std::to_string(options_.replicates).size()));
    if (cluster.recurrence_interval)
      field("Recurrence interval",
            recurrence_text(*cluster.recurrence_interval, run_.input.generic_times));
    if (run_.output.gumbel && cluster.gumbel_p_value)
      field("Gumbel P-value", gumbel(*cluster.gumbel_p_value));
  }

  const SatscanRun& run_;
  const ScanData& data_ = run_.input.data;
  const ScanOptions& options_ = run_.options;
  const ScanResult& result_ = run_.result;
  std::map<int, std::set<std::string_view>> joined_;  ///< The others at a location's point.
  std::map<int, std::vector<std::size_t>> holders_;   ///< The clusters of a location, by rank.
  std::string text_;
  std::string lead_;  ///< A cluster's number, and then as many spaces.
};

}  // namespace

std::string satscan_report(const SatscanRun& run) { return Report(run).write(); }

}  // namespace sheaf::formats::detail
