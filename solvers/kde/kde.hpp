#pragma once

// Kernel density of directions, per steradian, and its significance against uniform ones.
// Angles are degrees.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sheaf/solvers/array.hpp"
#include "sheaf/solvers/data_error.hpp"
#include "sheaf/solvers/note.hpp"
#include "sheaf/solvers/progress.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf {

namespace detail {
class KdeEngine;
}

/// Two columns, latitude and longitude, or three: x, y and z of vectors of any length.
using KdeDirections = std::vector<std::span<const double>>;

struct KdeData {
  KdeDirections directions;
  std::span<const double> weights;  ///< Optional.
  bool axial = false;               ///< Each direction stands equally for its opposite.
};

/// A row that is not a direction, or whose weight is not one.
class KdeRowError : public DataError {
 public:
  KdeRowError(std::int64_t row, const std::string& cause) : DataError("directions", {row}, cause) {}

  [[nodiscard]] std::int64_t row() const { return position()[0]; }  ///< From 0.
};

/// Throws KdeRowError for the first bad row, and std::invalid_argument for other faults.
void check_kde_data(const KdeData& data);

/// A row's latitude and longitude. That of a vector is from 0 to 360.
[[nodiscard]] std::array<double, 2> degrees_of(const KdeDirections& directions, std::int64_t row);

struct KdeKernel {
  enum class Type { epanechnikov, von_mises_fisher };

  Type type = Type::epanechnikov;
  double bandwidth = 30;  ///< Epanechnikov: its radius, from 1e-6 to 180.
  double kappa = 25;      ///< Von Mises-Fisher: from 0, which is flat.
};

/// A von Mises-Fisher kernel's bandwidth is the standard deviation of the normal one that it nears.
[[nodiscard]] KdeKernel kernel_of_bandwidth(KdeKernel::Type type, double degrees);
[[nodiscard]] double bandwidth_of(const KdeKernel& kernel);

/// Row 0 is northernmost, and column 0 is centred on longitude 0.
struct KdeGrid {
  int latitudes = 72;
  int longitudes = 144;

  [[nodiscard]] std::int64_t cells() const { return std::int64_t{latitudes} * longitudes; }
  [[nodiscard]] double latitude(int row) const { return 90 - (row + 0.5) * 180 / latitudes; }
  [[nodiscard]] double longitude(int column) const { return column * 360.0 / longitudes; }
};

/// By the kernel's exact integral, or so that the grid's cells sum to 1.
enum class KdeNormalization { analytic, grid };

struct KdeSignificance {
  int replicates = 10000;
  std::uint64_t seed = 1;
  /// How many independent directions the data are worth; all of them if left out.
  std::optional<std::int64_t> effective_size;
};

/// How far a test has come. The same data and options resume from it on any space, threads or
/// ranks.
struct KdeState {
  std::vector<double> maxima;  ///< Of the replicates that are done.
  std::vector<double> sums;    ///< Over them; three for each cell or point.
};

struct KdeOptions {
  KdeKernel kernel;
  KdeGrid grid;
  KdeDirections points;  ///< Instead of the grid, if not empty; they need analytic normalisation.
  KdeNormalization normalization = KdeNormalization::analytic;
  std::optional<KdeSignificance> significance;
  /// Called now and then during a test, at its end, and before Cancelled is thrown.
  std::function<void(const KdeState&)> save;
  KdeState resume;
  /// Its ranks share the replicates. Each gives all the data, and gets the whole result.
  Communicator communicator;
};

/// The latitude and longitude of a cell or point, by its position in a result.
[[nodiscard]] std::array<double, 2> degrees_of(const KdeOptions& options, std::int64_t place);

/// Arrays have an entry for each cell, row after row, or for each point.
struct KdeResult {
  std::vector<double> density;
  double grid_integral = 0;  ///< Of the analytic density; far from 1 if the grid is too coarse.
  /// The cells that are peaks, highest first; one of each axial pair. For given
  /// points, the highest.
  std::vector<std::int64_t> modes;

  // With significance. A p-value is (1 + replicates that reach the density) / (1 + replicates).
  std::vector<double> p_cell;    ///< Reach it in that cell.
  std::vector<double> p_global;  ///< Reach it anywhere.
  std::vector<double> null_mean;
  std::vector<double> null_std;
  std::int64_t null_size = 0;       ///< The directions in a replicate.
  std::vector<double> null_maxima;  ///< One for each replicate.
  double serial_correlation = 0;    ///< Of the data, which the test takes to be independent.

  std::string failure;  ///< Why the density is of no use; empty if it is.
  Notes notes;
};

struct KdeCrossValidation {
  /// Where the score is greatest: at a finite width, or in the limit of a wide or narrow kernel.
  enum class Optimum { finite, widest, narrowest };

  KdeKernel kernel;  ///< The best that was tried.
  double score = 0;
  Optimum optimum = Optimum::finite;
  double largest_gap = 0;      ///< The greatest angle from a direction to its nearest neighbour.
  std::vector<double> tried;   ///< Bandwidths or kappas, rising.
  std::vector<double> scores;  ///< Of those.
};

enum class KdeRule {
  automatic,  ///< The rule of thumb, up to a radius of 30 degrees.
  rule_of_thumb,
  cross_validation,
};

struct KdeChoice {
  KdeKernel kernel;
  std::optional<KdeCrossValidation> search;
  std::string failure;  ///< Why no width is best; empty if one is.
  Notes notes;
};

/// The bytes that the data and an estimate need in the space's memory. Throws
/// std::invalid_argument for bad options, and std::length_error if they do not fit.
[[nodiscard]] double plan_kde(Space space, std::int64_t rows, const KdeOptions& options);

/// What else a run will do and hold.
struct KdeDemands {
  bool weights = false;
  bool moments = false;          ///< `rule_of_thumb` or `serial_correlation`.
  bool scores = false;           ///< `score` or `cross_validate`.
  double caller_bytes = 0;       ///< On the host throughout, such as the data's columns.
  double bytes_with_result = 0;  ///< On the host, once the estimate is made.
};

struct KdePlan {
  double bytes = 0;       ///< In the space's memory.
  double host_bytes = 0;  ///< What a run on a device needs on the host too; otherwise 0.
};

/// The same for the fullest moment of a whole run.
[[nodiscard]] KdePlan plan_kde_run(Space space, std::int64_t rows, const KdeOptions& options,
                                   const KdeDemands& demands);

/// Directions, indexed once in the space's memory. Destroy it before Kokkos is finalised.
class SphericalKde {
 public:
  /// Copies the data. Throws as check_kde_data does.
  SphericalKde(Space space, const KdeData& data);
  /// `directions` has the columns of KdeDirections. As a template, it leaves braced lists to
  /// KdeData.
  template <std::convertible_to<Array<const double>> Directions>
  SphericalKde(Space space, const Directions& directions, Array<const double> weights = {},
               bool axial = false)
      : SphericalKde(from_arrays(space, directions, weights, axial)) {}
  SphericalKde(SphericalKde&& other) noexcept;
  SphericalKde& operator=(SphericalKde&& other) noexcept;
  ~SphericalKde();

  /// With grid normalisation, a kernel that reaches no cell's centre gives zeros.
  [[nodiscard]] KdeResult estimate(const KdeOptions& options, const Monitor& monitor = {}) const;

  /// The logarithm of the analytic density at each point. It holds far into a von Mises-Fisher
  /// kernel's tails, where `estimate` gives 0. Beyond Epanechnikov's reach it is minus infinity.
  [[nodiscard]] std::vector<double> log_density(const KdeKernel& kernel,
                                                const KdeDirections& points,
                                                const Monitor& monitor = {}) const;

  /// The width that the program takes. Throws as rule_of_thumb and cross_validate do.
  [[nodiscard]] KdeChoice choose(KdeKernel::Type type = KdeKernel::Type::epanechnikov,
                                 KdeRule rule = KdeRule::automatic,
                                 const Monitor& monitor = {}) const;

  /// The width that would be best if the data were von Mises-Fisher (García-Portugués, 2013).
  /// Throws std::invalid_argument if all the directions are the same.
  [[nodiscard]] KdeKernel rule_of_thumb(KdeKernel::Type type) const;

  /// The weighted mean of the log density at each direction, estimated from the others. It may be
  /// minus infinity. This and cross_validate need two directions with weight.
  [[nodiscard]] double score(const KdeKernel& kernel, const Monitor& monitor = {}) const;
  [[nodiscard]] KdeCrossValidation cross_validate(KdeKernel::Type type,
                                                  const Monitor& monitor = {}) const;

  /// The correlation of each direction with the next.
  [[nodiscard]] double serial_correlation() const;

 private:
  static SphericalKde from_arrays(Space space, Array<const double> directions,
                                  Array<const double> weights, bool axial);

  std::unique_ptr<detail::KdeEngine> engine_;
};

}  // namespace sheaf
