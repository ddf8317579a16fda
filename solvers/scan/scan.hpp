#pragma once

// The spatial scan statistic (Kulldorff, 1997), by the rules in docs/scan.md.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "sheaf/solvers/data_error.hpp"
#include "sheaf/solvers/note.hpp"
#include "sheaf/solvers/progress.hpp"
#include "sheaf/solvers/scan/period.hpp"
#include "sheaf/solvers/scan/settings.hpp"
#include "sheaf/solvers/scan/tally.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf {

enum class ScanModel {
  poisson,
  bernoulli,
  permutation,
  ordinal,
  multinomial,
  exponential,
  normal,
  continuous_poisson  ///< Each location is one case, in ScanData::region.
};
enum class ScanAnalysis {
  spatial,
  retrospective,
  prospective,
  temporal,
  prospective_temporal,
  seasonal,  ///< Temporal, on a year that closes on itself.
  trends     ///< Spatial variation in temporal trends.
};
/// High also means high categories, short survival, high values, and trends that rise faster.
enum class ScanRates { high, low, both };

/// Whether the analysis takes all locations as one.
[[nodiscard]] constexpr bool is_purely_temporal(ScanAnalysis analysis) {
  return analysis == ScanAnalysis::temporal || analysis == ScanAnalysis::prospective_temporal ||
         analysis == ScanAnalysis::seasonal;
}
[[nodiscard]] constexpr bool is_prospective(ScanAnalysis analysis) {
  return analysis == ScanAnalysis::prospective || analysis == ScanAnalysis::prospective_temporal;
}
[[nodiscard]] constexpr bool is_space_time(ScanAnalysis analysis) {
  return analysis == ScanAnalysis::retrospective || analysis == ScanAnalysis::prospective;
}

inline constexpr double scan_earth_radius = 6367e3;  ///< Metres, as SaTScan has it.

/// x, y and z; or latitude and longitude in degrees, and 0.
using ScanPoint = std::array<double, 3>;

struct ScanLocation {
  std::string id;
  ScanPoint point{};
};

/// Cases, controls or a census. Rows of the same location, time and stratum add up.
struct ScanCount {
  int location = 0;        ///< A position in ScanData::locations.
  double count = 0;        ///< Whole, except in a census.
  std::int64_t time = 0;   ///< In any unit, such as days.
  int stratum = 0;         ///< A combination of covariates, from 0.
  bool whole_day = false;  ///< Its census holds until time + 1, and only then starts to change.
  bool censored{};         ///< Exponential: they lasted at least `value`.
  int data_set{};          ///< From 0, without gaps.
  double value{};          ///< Of each case: its category, survival time or measurement.
};

struct ScanData {
  bool geographic = false;  ///< Distances are then metres, on a sphere of 6,367 km.
  std::vector<ScanLocation> locations;
  std::vector<ScanPoint> centers;  ///< The locations, if empty.
  std::vector<ScanCount> cases;
  std::vector<ScanCount> controls;    ///< Bernoulli only.
  std::vector<ScanCount> population;  ///< Poisson only. A row that a census lacks is zero.
  /// Where each time interval starts, and then where the last ends, exclusively. The default is one
  /// interval that holds the time 0. A spatial analysis uses only the first and the last.
  std::vector<std::int64_t> boundaries{0, 1};
  /// A population holds until the next census, rather than changing linearly towards it.
  bool stepwise_population = false;
  /// Times are SaTScan's days, and its rounding errors decide what is exactly level: a window at
  /// the limit of size, windows of equal score, and places at equal distance on the sphere.
  bool satscan_rounding = false;

  /// The length of an interval, for rates by the year, weekdays and seasons. Unless it is generic,
  /// times are days since 1970-01-01.
  ScanDuration step{1, ScanDuration::Unit::generic};
  std::vector<ScanKnownRisk> known_risks{};  ///< Poisson only.
  /// If there are any, windows grow along these, and no locations merge.
  std::vector<ScanLink> network{};
  /// Or each of these lists a window's locations, from its centre outwards.
  std::vector<std::vector<int>> neighbors{};
  /// False if the locations' points mean nothing. Those two, and time alone, can do without.
  bool has_coordinates{true};
  std::vector<ScanPolygon> region{};  ///< Continuous Poisson only. They may not overlap.
};

/// How far the replicates have come. The same data and options resume from it on any space, threads
/// or ranks.
struct ScanState {
  std::vector<double> maxima;         ///< Of each that was begun, so far.
  std::vector<std::int64_t> centers;  ///< How many each has passed.
  double fraction = 0;                ///< Of all the work on replicates.
  /// The edition of the rules that drew them; keep it with the rest. 0 is that of release 0.1.0,
  /// whose replicates are drawn again if today's would differ.
  int rules = 0;
};

struct ScanOptions {
  ScanModel model = ScanModel::poisson;
  ScanAnalysis analysis = ScanAnalysis::spatial;
  ScanRates rates = ScanRates::high;

  double max_population_fraction = 0.5;  ///< Above 0, up to 0.5.
  std::optional<double> max_radius;      ///< For geographic data, a chord.
  int min_duration = 1;                  ///< In intervals.
  std::optional<int> max_duration;       ///< Half of them if left out.
  int min_cases_high = 2;                ///< The fewest cases in a cluster of high rates.
  int min_cases_low = 0;

  int replicates = 999;  ///< There are no p-values below 99.
  /// For independent streams. Without one, they are SaTScan's, which give its p-values.
  std::optional<std::uint64_t> seed;
  bool early_stop = true;  ///< Once (replicates + 1) / 20 exceed the best cluster.
  bool gumbel = true;      ///< For high rates, where fewer than 9 replicates reach a cluster.
  std::array<int, 2> satscan_version{10, 3};  ///< Selects the few rules that changed.

  /// Called now and then during the replicates, at their end, and before Cancelled is thrown.
  std::function<void(const ScanState&)> save;
  ScanState resume;
  /// Its ranks share the replicates. Each gives all the data, and gets the whole result.
  Communicator communicator;

  std::vector<ScanEllipses> ellipses{};  ///< Besides circles. They need x and y alone.
  /// An ellipse of shape s scores its LLR times (4 s / (s + 1)^2) to this power.
  double non_compactness_penalty{0.5};
  bool isotonic{};          ///< The risk falls, or rises, in steps from the centre.
  bool include_temporal{};  ///< In space-time, also windows of all locations.
  bool include_spatial{};   ///< In space-time, also windows of the whole period.
  /// Of a window of high rates, and of one of low rates: its relative risk or, for the permutation
  /// and exponential models, its observed over expected.
  std::optional<double> min_risk_high{};
  std::optional<double> max_risk_low{};
  ScanCombination combination{};
  ScanAdjustments adjust{};
  ScanListing listing{};
  std::optional<ScanIterations> iterations{};

  std::optional<int> stop_after{};  ///< For early_stop, in place of (replicates + 1) / 20.
  bool gumbel_only{};               ///< For all p-values; there is then no early stop.
  /// For recurrence intervals: the days between prospective analyses. One step if left out.
  std::optional<double> days_between_analyses{};
  /// Follows SaTScan where it departs from the published methods; docs/scan.md lists where.
  bool satscan_quirks{};
};

/// A fault in one row of the data, or in a whole part if the index is -1.
class ScanDataError : public DataError {
 public:
  enum class Part {
    locations,
    centers,
    cases,
    controls,
    population,
    network,
    neighbors,
    known_risks,
    region
  };

  ScanDataError(Part part, std::int64_t index, const std::string& cause)
      : DataError(subjects.at(static_cast<int>(part)), at(index), cause),
        part_(part),
        index_(index) {}

  [[nodiscard]] Part part() const { return part_; }
  [[nodiscard]] std::int64_t index() const { return index_; }

 private:
  static constexpr std::array subjects{"locations", "centers",     "cases",
                                       "controls",  "population",  "network",
                                       "neighbors", "known_risks", "region"};
  Part part_;
  std::int64_t index_;
};

struct ScanCluster {
  /// A position in ScanData::centers, or in the locations if there are none.
  int center = 0;
  std::vector<int> members;  ///< Locations, nearest first; of merged ones, only the first by id.
  double radius = 0;         ///< For geographic data, along the surface.
  int first_interval = 0;
  int last_interval = 0;  ///< In a seasonal analysis, it may be the earlier of the two.
  std::int64_t observed = 0;
  double expected = 0;
  double relative_risk = 0;  ///< Infinite if it holds every case.
  double llr = 0;
  std::optional<double> p_value;
  bool gumbel = false;  ///< The p-value is from the Gumbel approximation.

  double test_statistic{};                 ///< The LLR after any penalty, which ranks the clusters.
  std::optional<double> gumbel_p_value{};  ///< Whichever kind p_value is.
  /// Prospective: chance gives one as strong once in this many days, or generic units.
  std::optional<double> recurrence_interval{};
  double shape{1};  ///< Of an ellipse, whose `radius` is its semi-minor axis.
  double angle{};   ///< Of its major axis from the x axis, in degrees above -90 and up to 90.
  double span{scan_no_value};  ///< Between its farthest members.
  bool everywhere{};           ///< It is purely temporal, and has no centre and no members.
  bool gini{};                 ///< It is one of the Gini clusters.
  /// For each data set. `observed` and `expected` are the sums of those that count.
  std::vector<ScanTally> tallies{};
  std::vector<ScanTally> member_tallies{};  ///< Of the first data set, if they are asked for.
  std::vector<ScanStep> steps{};            ///< Isotonic, from the centre.
  /// Its locations' cases in each interval of the period, in all data sets. The first 20 have it.
  std::vector<double> observed_series{};
  std::vector<double> expected_series{};
};

/// Over the whole period. A merged location has the figures of the one that it joined.
struct ScanLocationRisk {
  int merged_into = 0;  ///< Itself, or the first by id of those with the same coordinates.
  std::int64_t observed = 0;
  double expected = 0;
  double relative_risk = 0;  ///< NaN if none are expected.
};

struct ScanPlan {
  std::int64_t locations = 0;  ///< After merging.
  std::int64_t centers = 0;
  std::int64_t cases = 0;
  std::int64_t time_windows = 0;
  double bytes = 0;   ///< In the space's memory, for each rank; on the host, with the data.
  int intervals = 1;  ///< Of time; a spatial analysis takes the whole period as one.
  Notes notes;        ///< On the data.
  ScanModel model{};
  ScanAnalysis analysis{};
  int shapes{1};  ///< The circle, and each ellipse at each angle.
};

struct ScanResult {
  ScanPlan plan;
  std::vector<ScanCluster> clusters;        ///< Best first; at most 500, and perhaps none.
  std::vector<ScanLocationRisk> locations;  ///< In the data's order.
  std::vector<double> null_maxima;          ///< Of the replicates that count, in order.
  bool stopped_early = false;
  Notes notes;  ///< Those of the plan too.

  std::vector<ScanTally> totals{};  ///< Of each data set.
  /// If they are asked for: by data set and location. They are of the whole period or, for the
  /// permutation model, of the best cluster's intervals.
  std::vector<std::vector<ScanTally>> location_tallies{};
  std::vector<std::vector<double>> later_null_maxima{};    ///< Of each iteration after the first.
  std::vector<std::array<double, 2>> gini_coefficients{};  ///< Each fraction, and its coefficient.
};

/// A study, checked once. It keeps nothing of the data that it is given, and copies share it.
class Scan {
 public:
  /// Throws as plan_scan does.
  Scan(Space space, const ScanData& data, const ScanOptions& options = {});

  [[nodiscard]] const ScanPlan& plan() const;
  [[nodiscard]] ScanResult run(const Monitor& monitor = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Validates. Throws ScanDataError, std::invalid_argument for bad options, and std::length_error if
/// the run cannot fit in memory.
[[nodiscard]] ScanPlan plan_scan(Space space, const ScanData& data, const ScanOptions& options);

/// Throws as plan_scan does. The result is the same in every space, to rounding.
[[nodiscard]] ScanResult solve_scan(Space space, const ScanData& data, const ScanOptions& options,
                                    const Monitor& monitor = {});

}  // namespace sheaf
