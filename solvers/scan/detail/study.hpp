#pragma once

#include <span>

#include "sheaf/solvers/scan/detail/models.hpp"
#include "sheaf/solvers/scan/detail/strips.hpp"

namespace sheaf::detail {

/// The intervals from `first` to `last`, inclusive. In a seasonal analysis, `last` may be past the
/// end, and then counts on from the start.
struct TimeWindow {
  int first;
  int last;
};

/// Values by interval and location: the intervals' rows, one after another.
template <class T>
struct TimeTable {
  std::int64_t locations = 0;
  std::vector<T> values;

  T& operator()(std::int64_t interval, std::int64_t location) {
    return values[interval * locations + location];
  }
  T operator()(std::int64_t interval, std::int64_t location) const {
    return values[interval * locations + location];
  }
};

/// One data set.
struct StudySet {
  struct Case {
    int stratum;  ///< Replicates shuffle within each.
    int interval;
    int site;
    int count;
  };
  struct Outcome {
    double value;  ///< A category's position, a time in the unit of `measure`, or a measurement.
    bool censored;
  };
  std::vector<Case> case_rows;    ///< For replicates that shuffle, in the order of the draws.
  std::vector<Outcome> outcomes;  ///< Of those rows, if the model has values.
  TimeTable<int> cases;
  /// The cases expected; or the people, for the Bernoulli and normal models and for categories.
  TimeTable<double> measure;
  /// The cases of each category. Exponential: the people. Normal: the values' sum, and that of
  /// their squares about the mean.
  std::vector<TimeTable<double>> further;
  std::vector<bool> has_category;  ///< Or had it, before an iterative scan's removals.
  std::vector<double> shares;      ///< Each site's measure over the whole period.
  std::vector<double> people;      ///< Poisson: each site's mean population.
  double total_cases = 0;
  double total_measure = 0;
  /// The measure from each interval to the end, and in all, as SaTScan rounds them. Empty unless
  /// that is to decide between windows.
  TimeTable<double> rounded_tails;
  double rounded_total = 0;
};

/// A circle, or an ellipse at one angle.
struct WindowShape {
  double ratio = 1;
  double angle = 0;
  double penalty = 1;
};

/// What a window must keep within to be listed.
struct ListingLimit {
  double fraction;
  double size;
  double distance;
};

/// A site at its distance. Pairs compare in the order that a window takes them.
using SitePlace = std::pair<double, int>;

/// Validated data, as the scan sees them; it is also their first data set. A site is the locations
/// at one point. Sites are numbered by their coordinates, which is how ties in distance are broken;
/// with a network or given neighbours, by id. A list is the sites about one centre in one shape,
/// and the lists of a centre are numbered together.
struct ScanStudy : StudySet {
  ScanStudy(const ScanData& data, const ScanOptions& given);

  [[nodiscard]] int sites() const { return static_cast<int>(points.size()); }
  [[nodiscard]] const ModelRules& model() const { return rules_of(options.model); }
  [[nodiscard]] int sets() const { return 1 + static_cast<int>(further_sets.size()); }
  [[nodiscard]] const StudySet& set(int k) const { return k == 0 ? *this : further_sets[k - 1]; }
  [[nodiscard]] StudySet& set(int k) { return k == 0 ? *this : further_sets[k - 1]; }
  /// The cases expected for each unit of `measure`.
  [[nodiscard]] double rate(int k = 0) const {
    return model().baseline == Baseline::controls ? set(k).total_cases / set(k).total_measure : 1;
  }
  [[nodiscard]] int shape_count() const { return static_cast<int>(shapes.size()); }
  /// Whether windows grow by a network or by given neighbours, rather than by coordinates.
  [[nodiscard]] bool follows_paths() const { return !links.empty() || !neighbours.empty(); }
  [[nodiscard]] bool stratified_in_time() const {
    return options.adjust.trend == ScanTrendAdjustment::stratified;
  }
  /// Whether one count against one measure says all, so that the tuned engine serves.
  [[nodiscard]] bool has_plain_counts() const;
  /// A site's place in the space where this shape is a circle.
  [[nodiscard]] const ScanPoint& point_in(int shape, int site) const {
    return shape == 0 ? points[site] : shaped_points[std::int64_t{shape - 1} * sites() + site];
  }
  [[nodiscard]] ScanPoint center_of_list(int list) const;

  ScanOptions options;
  bool geographic;
  bool satscan_rounding;
  bool has_coordinates;
  ScanDuration step;
  std::vector<ScanPoint> points;   ///< Cartesian; kilometres on the Earth.
  std::vector<int> location_of;    ///< For each site, its first location by id.
  std::vector<int> site_of;        ///< For each location.
  std::vector<int> draw_order;     ///< The sites by id.
  std::vector<ScanPoint> centers;  ///< In the order that breaks ties between them.
  std::vector<int> center_of;      ///< Each one's position in the data.
  bool own_centers = false;        ///< The centres are the sites.
  double max_distance;
  std::vector<WindowShape> shapes{1};
  std::vector<ScanPoint> shaped_points;
  std::vector<std::vector<SitePlace>> links;  ///< Of each site, in a network.
  std::vector<std::vector<int>> neighbours;   ///< Of each centre, if they are given.
  SiteStrips strips;                          ///< Empty unless max_distance leaves few in reach.
  std::vector<ScanPolygon> region;
  double area = 0;

  int intervals = 1;
  int first_reached = 0;            ///< No window holds an earlier interval.
  std::vector<TimeWindow> windows;  ///< With include_spatial, the last is the whole period.
  int first_weekday = 0;            ///< From Sunday.

  std::vector<StudySet> further_sets;
  std::vector<double> categories;  ///< Their values, rising.
  /// A window's sites may add up to max_size in these. They are the people at risk in all sets.
  std::vector<double> sizes;
  double max_size = 0;
  /// Rising. There are several for Gini clusters, and the last is that of the others.
  std::vector<ListingLimit> listing_limits;
  std::vector<bool> removed;       ///< The sites of an iterative scan's earlier clusters.
  bool drops_known_risks = false;  ///< As SaTScan does, of those within one interval.
  bool redraws = false;   ///< The state to resume from has replicates that these rules do not draw.
  double data_bytes = 0;  ///< Of the caller's ScanData.
  std::vector<double> log_factorials;  ///< For Poisson draws.
};

/// Throws std::invalid_argument for options that are out of range, or do not go together.
void check_options(const ScanData& data, const ScanOptions& options);
/// Fills in the sites, the centres and the shapes, and any network or region.
void place_sites(const ScanData& data, ScanStudy& study);
/// Fills in each data set.
void count_cases(const ScanData& data, ScanStudy& study);
/// Makes the tables of a set whose replicates shuffle, from its rows.
void tabulate_rows(const ScanStudy& study, StudySet& set);
/// Takes a cluster out of the data. Returns whether enough are left for another scan.
bool remove_cluster(const ScanCluster& cluster, ScanStudy& study);
/// Of one set's shares, from its measure.
void add_up_shares(StudySet& set);
/// Fills in the sizes, and the limits on them.
void settle_sizes(ScanStudy& study);

/// Spans of time, each within one interval of the study.
struct Timeline {
  std::vector<std::int64_t> boundaries;
  std::vector<int> intervals;  ///< -1 for a span that is left out.
};
/// Fills in a set's expected cases under the Poisson model, after known risks, and its people.
/// Returns whether SaTScan's way left out any of those risks.
bool expect_by_population(const ScanData& data, const ScanStudy& study, const Timeline& timeline,
                          StudySet& set);
/// For trends, space and the day of the week. Returns whether there was any.
bool adjust_expectations(const ScanStudy& study, StudySet& set);
/// How many intervals make a year, or a unit of generic time.
double intervals_in_a_year(ScanDuration step);

/// When each census is taken, in order, and until when it holds.
struct CensusTimes {
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> ends;
};
CensusTimes census_times(const ScanData& data);

/// Fills in a set's rounded sums, if SaTScan could have run these data.
void settle_rounding(const ScanData& data, const ScanStudy& study, StudySet& set);
void round_permutation(const ScanStudy& study, StudySet& set);
/// The score of these sites, nearest first, to SaTScan's last bit. It needs the rounded sums.
double rounded_llr(const ScanStudy& study, std::span<const int> sites, TimeWindow window);

/// For ScanState::rules. It rises whenever a replicate's maximum may change.
inline constexpr int scan_rules = 1;

}  // namespace sheaf::detail
