// SaTScan's tables, column for column.

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "sheaf/formats/satscan/detail/dbase.hpp"
#include "sheaf/formats/scan/detail/results.hpp"

namespace sheaf::formats::detail {
namespace {

constexpr int number_width = 19;

/// Rows as text and as dBase records. The first row names the columns, and is not kept.
class Sheet {
 public:
  Sheet(bool text, bool dbase) : as_text_(text), as_dbase_(dbase) {}

  /// `digits` is for the text, where 0 gives a whole number and -1 all the digits.
  void number(const char* name, double value, int digits = 2, int decimals = 10,
              int width = number_width) {
    if (naming_) return fields_.push_back({name, 'N', width, decimals});
    const bool known = std::isfinite(value);
    if (as_text_) {
      std::string text = !known       ? "n/a"
                         : digits < 0 ? fmt::to_string(value)
                                      : satscan_number(value, digits);
      if (text.size() > number_width) text = fmt::format("{:.{}g}", value, digits < 0 ? 12 : 6);
      fmt::format_to(std::back_inserter(text_), "{:<{}} ", text, width);
    }
    if (!as_dbase_) return;
    std::string text = known ? fmt::format("{:.{}f}", value, decimals) : "";
    if (text.size() > number_width) text = fmt::format("{:.12g}", value);
    record_ += fmt::format("{:>{}}", text, width);
  }

  void count(const char* name, double value) { number(name, value, 0, 0); }
  void percent(const char* name, double part, double whole) {
    number(name, whole == 0 ? 0 : 100 * part / whole, 1, 1, 5);
  }

  void words(const char* name, std::string value, int width) {
    if (naming_) return fields_.push_back({name, 'C', width});
    // A character is not cut in two.
    std::size_t end = std::min<std::size_t>(value.size(), width);
    while (end > 0 && end < value.size() &&
           (static_cast<unsigned char>(value[end]) & 0xC0U) == 0x80)
      --end;
    value.resize(end);
    std::ranges::replace_if(value, [](unsigned char c) { return c < ' '; }, ' ');
    value.resize(width, ' ');
    if (as_text_) text_ += value + "  ";
    if (as_dbase_) record_ += value;
  }

  void flag(const char* name, bool value) {
    if (naming_) return fields_.push_back({name, 'L', 1});
    if (as_text_) text_ += value ? "T " : "F ";
    if (as_dbase_) record_ += value ? 'T' : 'F';
  }

  void end_row() {
    if (std::exchange(naming_, false)) return;
    if (as_text_) text_ += '\n';
    if (as_dbase_) records_.push_back(std::exchange(record_, {}));
  }

  void add_files(const std::string& stem, bool headers, std::vector<ResultFile>& files) const {
    std::string header;
    for (const DbaseField& field : fields_)
      header += fmt::format("{:<{}}", field.name, field.width + (field.type == 'C' ? 2 : 1));
    if (as_text_) files.push_back({stem + ".txt", (headers ? header + '\n' : "") + text_});
    if (as_dbase_) files.push_back({stem + ".dbf", dbase_file(fields_, records_)});
  }

 private:
  bool as_text_;
  bool as_dbase_;
  bool naming_ = true;
  std::vector<DbaseField> fields_;
  std::string text_;
  std::string record_;
  std::vector<std::string> records_;
};

double ratio_of(const ScanTally& tally) {
  return tally.expected > 0 ? static_cast<double>(tally.observed) / tally.expected : NAN;
}

/// SaTScan's mark for a trend without end.
double percent_of(const ScanTrend& trend) {
  return std::isinf(trend.percent) ? std::copysign(999999, trend.percent) : trend.percent;
}

class Tables {
 public:
  explicit Tables(const SatscanRun& run) : run_(run) {
    for (const ScanLocation& location : data_.locations)
      id_width_ =
          std::max(id_width_, static_cast<int>(std::min<std::size_t>(location.id.size(), 254)));
    blank_.tallies.resize(1);
  }

  void clusters(Sheet& sheet) const {
    each_cluster([&](const ScanCluster& cluster, double rank) {
      const std::vector<int>& members = cluster.members;
      sheet.count("CLUSTER", rank);
      sheet.words("LOC_ID", members.empty() ? "All" : data_.locations[members[0]].id, id_width_);
      if (run_.shows_coordinates()) put_window(sheet, cluster);
      if (model_ != ScanModel::continuous_poisson) {
        const auto [start, end] = run_.dates(cluster);
        sheet.words("START_DATE", start, 16);
        sheet.words("END_DATE", end, 16);
      }
      sheet.count("NUMBER_LOC", static_cast<double>(cluster.everywhere ? run_.result.plan.locations
                                                                       : std::ssize(members)));
      if (!run_.has_no_llr()) sheet.number("LLR", cluster.llr, 6);
      if (run_.has_no_llr() || ellipses_) sheet.number("TEST_STAT", cluster.test_statistic, 6);
      put_p_values(sheet, cluster);
      if (one_tally_) {
        put_tally(sheet, cluster.tallies[0]);
        if (run_.has_population()) sheet.number("POPULATION", population_of(cluster, 0), 2, 2);
        if (trends_) put_trends(sheet, cluster.tallies[0]);
      }
      sheet.flag("GINI_CLUST", cluster.gini);
      sheet.end_row();
    });
  }

  void members(Sheet& sheet) const {
    put_member(sheet, blank_, 0, 0, {});
    for (std::size_t k = 0; k < run_.result.clusters.size(); ++k) {
      const ScanCluster& cluster = run_.result.clusters[k];
      for (std::size_t m = 0; m < cluster.members.size(); ++m)
        put_member(sheet, cluster, static_cast<double>(k + 1), cluster.members[m],
                   cluster.member_tallies[m]);
    }
  }

  void risks(Sheet& sheet) const {
    const std::vector<ScanLocationRisk>& places = run_.result.locations;
    std::vector<int> listed;
    std::vector<bool> joined(places.size());
    for (int i = 0; i < std::ssize(places); ++i) {
      if (places[i].merged_into == i) listed.push_back(i);
      if (places[i].merged_into != i) joined[places[i].merged_into] = true;
    }
    std::ranges::sort(listed, {},
                      [&](int i) -> const std::string& { return data_.locations[i].id; });
    put_risk(sheet, "", 0, {});
    for (int set = 0; set < sets_; ++set) {
      for (const int i : listed) {
        const std::string& id = data_.locations[i].id;
        const bool marked = joined[i] && std::ssize(id) + 6 <= id_width_;
        put_risk(sheet, marked ? id + " et al" : id, set, run_.result.location_tallies[set][i]);
      }
    }
  }

  void cases(Sheet& sheet) const {
    each_cluster([&](const ScanCluster& cluster, double rank) {
      for (int set = 0; set < std::ssize(cluster.tallies); ++set) {
        const ScanTally& tally = cluster.tallies[set];
        const auto start_row = [&](double category) {
          sheet.count("CLUSTER", rank);
          sheet.count("DATASET", run_.input.set_number(set));
          sheet.count("CATEGORY", category);
        };
        if (!categories_) {
          start_row(1);
          put_cases(sheet, tally, population_of(cluster, set));
          continue;
        }
        const std::vector<ScanCategory> categories =
            rank == 0 ? std::vector<ScanCategory>(1) : tally.categories;
        for (std::size_t k = 0; k < categories.size() && tally.counts; ++k) {
          start_row(static_cast<double>(k + 1));
          put_category(sheet, categories[k], tally);
        }
      }
    });
  }

  void maxima(Sheet& sheet) const {
    const bool penalised = ellipses_ && run_.options.non_compactness_penalty > 0;
    const auto put = [&](const std::vector<double>& values) {
      for (const double value : values) {
        sheet.number(run_.has_no_llr() || penalised ? "TST_STAT" : "LLR", value, 6);
        sheet.end_row();
      }
    };
    put({0});
    put(run_.result.null_maxima);
    std::ranges::for_each(run_.result.later_null_maxima, put);
  }

 private:
  /// First a blank one, of rank 0, for the names of the columns.
  template <class Body>
  void each_cluster(const Body& body) const {
    body(blank_, 0);
    for (std::size_t k = 0; k < run_.result.clusters.size(); ++k)
      body(run_.result.clusters[k], static_cast<double>(k + 1));
  }

  [[nodiscard]] double population_of(const ScanCluster& cluster, int set) const {
    return cluster.everywhere && model_ == ScanModel::poisson ? NAN
                                                              : cluster.tallies[set].population;
  }

  void put_point(Sheet& sheet, const ScanPoint& point,
                 const std::array<const char*, 5>& names) const {
    if (data_.geographic) {
      sheet.number(names[0], point[0], 6);
      sheet.number(names[1], point[1] > 180 ? point[1] - 360 : point[1], 6);
      return;
    }
    for (int d = 0; d < std::max(run_.input.dimensions, 2); ++d)
      sheet.number(names.at(2 + d), point[d], -1);
  }

  void put_window(Sheet& sheet, const ScanCluster& cluster) const {
    const auto own = [&](double value) { return cluster.everywhere ? NAN : value; };
    const ScanPoint& center = run_.input.center(cluster);
    put_point(sheet, {own(center[0]), own(center[1]), own(center[2])},
              {"LATITUDE", "LONGITUDE", "X", "Y", "Z1"});
    if (ellipses_) {
      sheet.number("E_MINOR", own(cluster.radius));
      sheet.number("E_MAJOR", own(cluster.radius * cluster.shape));
      sheet.number("E_ANGLE", own(cluster.angle));
      sheet.number("E_SHAPE", own(cluster.shape));
    } else {
      sheet.number("RADIUS", own(data_.network.empty() ? run_.length(cluster.radius) : 0));
    }
    sheet.number("SPAN", run_.length(cluster.span));
  }

  void put_p_values(Sheet& sheet, const ScanCluster& cluster) const {
    const auto digits = static_cast<int>(std::to_string(run_.options.replicates).size());
    sheet.number("P_VALUE", cluster.p_value.value_or(NAN), digits, 17);
    if (is_prospective(run_.options.analysis))
      sheet.count("RECURR_INT", cluster.recurrence_interval.value_or(NAN));
    if (run_.output.gumbel) sheet.number("GBL_PVALUE", cluster.gumbel_p_value.value_or(NAN), 2, 17);
  }

  void put_tally(Sheet& sheet, const ScanTally& tally) const {
    sheet.count("OBSERVED", tally.counts ? static_cast<double>(tally.observed) : NAN);
    if (model_ == ScanModel::normal) {
      sheet.number("MEAN_IN", tally.mean_inside);
      sheet.number("MEAN_OUT", tally.mean_outside);
      sheet.number("VARIANCE", tally.variance);
      sheet.number("STD", std::sqrt(tally.variance));
      return;
    }
    sheet.number("EXPECTED", tally.expected);
    sheet.number("ODE", tally.expected == 0 ? 0 : ratio_of(tally));
    if (run_.has_relative_risk())
      sheet.number("REL_RISK", tally.expected == 0 ? 0 : tally.relative_risk);
  }

  static void put_trends(Sheet& sheet, const ScanTally& tally) {
    sheet.number("IN_TREND", percent_of(tally.trend_inside));
    sheet.number("OUT_TREND", percent_of(tally.trend_outside));
    sheet.number("IN_ITRCPT", tally.trend_inside.intercept, 10);
    sheet.number("IN_LINEAR", tally.trend_inside.slope, 10);
    sheet.number("IN_QUAD", NAN);
    sheet.number("OUT_ITRCPT", tally.trend_outside.intercept, 10);
    sheet.number("OUT_LINEAR", tally.trend_outside.slope, 10);
    sheet.number("OUT_QUAD", NAN);
  }

  void put_cases(Sheet& sheet, const ScanTally& tally, double population) const {
    if (!tally.counts) population = NAN;
    put_tally(sheet, tally.counts ? tally : ScanTally{.counts = false});
    if (run_.has_population()) sheet.number("POPULATION", population);
    if (model_ == ScanModel::bernoulli)
      sheet.percent("PCT_CASES", static_cast<double>(tally.observed), population);
    sheet.end_row();
  }

  static void put_category(Sheet& sheet, const ScanCategory& category, const ScanTally& tally) {
    const auto observed = static_cast<double>(category.observed);
    sheet.count("OBSERVED", observed);
    sheet.number("EXPECTED", category.expected);
    sheet.number("ODE", category.expected > 0 ? category.group_observed_over_expected : 0);
    sheet.number("REL_RISK", category.group_relative_risk);
    sheet.percent("PCT_CASES", observed, static_cast<double>(tally.observed));
    sheet.end_row();
  }

  void put_member(Sheet& sheet, const ScanCluster& cluster, double rank, int location,
                  const ScanTally& own) const {
    sheet.words("LOC_ID", data_.locations[location].id, id_width_);
    sheet.count("CLUSTER", rank);
    put_p_values(sheet, cluster);
    if (one_tally_) put_member_tallies(sheet, cluster.tallies[0], own);
    if (run_.shows_coordinates())
      put_point(sheet, data_.locations[location].point,
                {"LOC_LAT", "LOC_LONG", "LOC_X", "LOC_Y", "LOC_Z1"});
    sheet.flag("GINI_CLUST", cluster.gini);
    sheet.end_row();
  }

  void put_member_tallies(Sheet& sheet, const ScanTally& whole, const ScanTally& own) const {
    sheet.count("CLU_OBS", static_cast<double>(whole.observed));
    if (model_ == ScanModel::normal) {
      sheet.number("CLU_MEAN_I", whole.mean_inside);
      sheet.number("CLU_MEAN_O", whole.mean_outside);
      sheet.count("LOC_OBS", static_cast<double>(own.observed));
      sheet.number("LOC_MEAN", own.mean_inside);
      return;
    }
    sheet.number("CLU_EXP", whole.expected);
    sheet.number("CLU_ODE", ratio_of(whole));
    if (run_.has_relative_risk()) sheet.number("CLU_RR", whole.relative_risk);
    if (run_.has_population()) sheet.number("CLU_POP", whole.population, 2, 2);
    if (trends_) {
      sheet.number("CLU_TT_IN", percent_of(whole.trend_inside));
      sheet.number("CLU_TT_OUT", percent_of(whole.trend_outside));
    }
    sheet.count("LOC_OBS", static_cast<double>(own.observed));
    sheet.number("LOC_EXP", own.expected);
    sheet.number("LOC_ODE", ratio_of(own));
    if (run_.has_relative_risk()) sheet.number("LOC_RR", own.expected > 0 ? own.relative_risk : 0);
    if (run_.has_population()) sheet.number("LOC_POP", own.population, 2, 2);
    if (trends_) sheet.number("LOC_TREND", percent_of(own.trend_inside));
  }

  void put_risk(Sheet& sheet, const std::string& id, int set, const ScanTally& tally) const {
    sheet.words("LOC_ID", id, id_width_);
    if (run_.has_several_sets()) sheet.count("DATASET", run_.input.set_number(set));
    if (model_ == ScanModel::normal) {
      sheet.number("MEAN", tally.observed > 0 ? tally.mean_inside : 0);
      sheet.number("STD", tally.observed > 0 ? std::sqrt(tally.variance_inside) : 0);
    } else {
      sheet.count("OBSERVED", static_cast<double>(tally.observed));
      sheet.number("EXPECTED", tally.expected);
      sheet.number("ODE", ratio_of(tally));
      if (model_ != ScanModel::permutation) sheet.number("REL_RISK", tally.relative_risk);
    }
    if (trends_) put_trends(sheet, tally);
    sheet.end_row();
  }

  const SatscanRun& run_;
  const ScanData& data_ = run_.input.data;
  ScanModel model_ = run_.options.model;
  int sets_ = static_cast<int>(run_.result.totals.size());
  bool categories_ = model_ == ScanModel::ordinal || model_ == ScanModel::multinomial;
  bool one_tally_ = !run_.has_several_sets() && !categories_;
  bool ellipses_ = !run_.options.ellipses.empty();
  bool trends_ = run_.options.analysis == ScanAnalysis::trends;
  int id_width_ = 30;
  ScanCluster blank_;
};

}  // namespace

std::vector<ResultFile> satscan_tables(const SatscanRun& run, const std::string& stem) {
  struct Kind {
    SatscanTable table;
    const char* ending;
    void (Tables::*fill)(Sheet&) const;
  };
  const ScanModel model = run.options.model;
  const bool has_risks = !is_purely_temporal(run.options.analysis) && model != ScanModel::ordinal &&
                         model != ScanModel::multinomial && model != ScanModel::continuous_poisson;
  const bool mapped = run.output.shapefile && run.shows_coordinates();
  const Tables tables(run);
  std::vector<ResultFile> files;
  for (const auto& [table, ending, fill] : {Kind{SatscanTable::clusters, ".col", &Tables::clusters},
                                            Kind{SatscanTable::members, ".gis", &Tables::members},
                                            Kind{SatscanTable::risks, ".rr", &Tables::risks},
                                            Kind{SatscanTable::cases, ".sci", &Tables::cases},
                                            Kind{SatscanTable::maxima, ".llr", &Tables::maxima}}) {
    const bool text = run.output.text.contains(table);
    const bool dbase =
        run.output.dbase.contains(table) || (mapped && table == SatscanTable::clusters);
    if (!(text || dbase) || (table == SatscanTable::risks && !has_risks)) continue;
    Sheet sheet(text, dbase);
    (tables.*fill)(sheet);
    sheet.add_files(stem + ending, run.output.headers, files);
    if (mapped && dbase) add_satscan_shapes(run, table, stem + ending, files);
  }
  return files;
}

}  // namespace sheaf::formats::detail
