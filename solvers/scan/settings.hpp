#pragma once

// The parts of ScanData and ScanOptions that a plain scan of circles leaves alone.

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace sheaf {

/// Multiplies the expected cases. Those that overlap multiply each other.
struct ScanKnownRisk {
  int location = -1;  ///< -1 for all.
  double risk = 1;
  std::int64_t first = std::numeric_limits<std::int64_t>::min();
  std::int64_t last = std::numeric_limits<std::int64_t>::max();  ///< Inclusive.
};

/// Joins two locations, both ways.
struct ScanLink {
  int from = 0;
  int to = 0;
  std::optional<double> length{};  ///< As max_radius; the straight line if left out.
};

/// The corners of a convex polygon, in order.
using ScanPolygon = std::vector<std::array<double, 2>>;

/// Windows of one shape, turned to angles that are evenly spaced from the x axis.
struct ScanEllipses {
  double shape = 2;  ///< The major axis over the minor.
  int angles = 6;
};

/// Those of Kulldorff, Huang, Pickle and Duczmal (2006).
[[nodiscard]] inline std::vector<ScanEllipses> usual_scan_ellipses() {
  return {{1.5, 4}, {2, 6}, {3, 9}, {4, 12}, {5, 15}};
}

/// How several data sets make one score.
enum class ScanCombination {
  multivariate,  ///< The sum over those that depart in the same direction.
  adjust         ///< The sum over all, in which those that depart the other way count against.
};

enum class ScanTrendAdjustment {
  none,
  nonparametric,  ///< Each interval expects the cases that it has.
  stratified,     ///< The replicates keep them too, and a window is held against its own intervals.
  log_linear,     ///< A trend is fitted.
  given           ///< ScanAdjustments::trend_percent.
};

enum class ScanSpatialAdjustment {
  none,
  stratified,    ///< Each location expects the cases that it has, and the replicates keep them.
  nonparametric  ///< It only expects them.
};

struct ScanAdjustments {
  ScanTrendAdjustment trend = ScanTrendAdjustment::none;
  double trend_percent = 0;  ///< In a year, or in a unit of generic time.
  ScanSpatialAdjustment space = ScanSpatialAdjustment::none;
  bool day_of_week = false;  ///< Needs intervals of one day.
};

/// What a further cluster may not share with a likelier one.
enum class ScanOverlap {
  none,                   ///< Any location.
  no_center_in_other,     ///< Neither holds the other's centre.
  no_center_in_likelier,  ///< Its centre is not in the likelier one.
  no_likelier_center,     ///< It does not hold the likelier one's centre.
  no_mutual_centers,      ///< They do not both hold the other's centre.
  any
};

/// The clusters under the limit of size that gives the highest Gini coefficient (Han et al., 2016).
struct ScanGini {
  std::vector<double> fractions{0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1,
                                0.12, 0.15, 0.2,  0.25, 0.3,  0.4,  0.5};
  double p_value = 0.05;  ///< Only clusters below it count.
  bool all = false;       ///< Lists those of every limit.
};

/// Which clusters are listed. None of it changes the replicates.
struct ScanListing {
  bool hierarchical = true;  ///< Further clusters, by falling score.
  ScanOverlap overlap = ScanOverlap::none;
  std::optional<double> max_population_fraction{};
  std::optional<double> max_radius{};
  std::optional<ScanGini> gini{};  ///< For a spatial analysis.
  bool by_location = false;        ///< Fills in the tallies of each member and each location.
};

/// Removes the best cluster and scans again (Zhang, Assuncao and Kulldorff, 2010).
struct ScanIterations {
  int most = 10;
  double max_p_value = 0.05;  ///< It stops after a cluster above this.
  /// Instead, for a prospective analysis: it stops after a cluster below this.
  std::optional<double> min_recurrence_interval{};
};

}  // namespace sheaf
