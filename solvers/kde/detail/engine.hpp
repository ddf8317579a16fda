#pragma once

#include <array>
#include <numbers>

#include "sheaf/solvers/kde/kde.hpp"

namespace sheaf::detail {

/// Densities that differ by less than this share are equal, so that rounding decides nothing.
inline constexpr double density_tie = 1e-12;

inline constexpr double least_bandwidth = 1e-6;

/// How the kernels of all samples are added up at a place.
enum class Summation {
  tree,       ///< Over the samples that a search of their index finds.
  all_pairs,  ///< Without an index, which costs a device more than a small sum does.
  series,     ///< Through the spherical harmonics of a von Mises-Fisher kernel.
};

/// The cheapest, for one set of samples at the options' places.
Summation choose_summation(Space space, const KdeOptions& options, std::int64_t rows, bool axial);
/// The same for replicates, whose weights are worth `effective_rows` equal ones.
Summation choose_null_summation(const KdeOptions& options, std::int64_t rows, double effective_rows,
                                bool axial);
/// The same for the density at the samples themselves.
Summation choose_pilot_summation(const KdeKernel& kernel, std::int64_t rows, bool axial);

/// The cells or points of the options.
std::int64_t count_places(const KdeOptions& options);

/// What the density's first two derivatives at a place x follow from. With d = sample - x, they are
/// sums over the samples of e, c, c d and k d d'. Here e is the sample's term of the density, as a
/// share of the kernel's height. SlopeSums gives c and k.
struct Slope {
  static constexpr int sums = 11;

  double value;
  double pull;
  std::array<double, 3> shift;
  std::array<double, 6> spread;  ///< xx, xy, xz, yy, yz and zz
};

/// The work of a density estimate that runs over pairs of points. Weights sum to 1.
class KdeEngine {
 public:
  KdeEngine(Space where, std::int64_t count, bool two_sided)
      : space(where), rows(count), axial(two_sided) {}
  virtual ~KdeEngine() = default;

  /// x, y, z and the weight of each row.
  [[nodiscard]] virtual std::vector<std::array<double, 4>> directions() const = 0;

  /// The analytic density at the options' places. A series leaves rounding errors in the tails.
  [[nodiscard]] virtual std::vector<double> density(const KdeOptions& options, Summation summation,
                                                    const Monitor& monitor) const = 0;
  /// The same for the rows before `split`, and for the rest, each as a sample by itself.
  [[nodiscard]] virtual std::array<std::vector<double>, 2> split_density(
      const KdeOptions& options, std::int64_t split, Summation summation,
      const Monitor& monitor) const = 0;

  /// Counts the uniform replicates whose density reaches each place's threshold. `weights` has one
  /// for each direction of a replicate.
  [[nodiscard]] virtual KdeState test_uniformity(const KdeOptions& options,
                                                 std::span<const double> weights,
                                                 std::span<const double> thresholds,
                                                 Summation summation,
                                                 const Monitor& monitor) const = 0;
  /// The same for the absolute difference of two samples, to which the rows are dealt at random.
  [[nodiscard]] virtual KdeState test_split(const KdeOptions& options, std::int64_t split,
                                            std::span<const double> thresholds, Summation summation,
                                            const Monitor& monitor) const = 0;

  /// Of an adaptive kernel, for each row.
  [[nodiscard]] virtual std::vector<double> width_factors(const KdeKernel& kernel,
                                                          const Monitor& monitor) const = 0;

  /// Samples beyond the chord `within` may be left out.
  [[nodiscard]] virtual std::vector<Slope> slopes(const KdeKernel& kernel,
                                                  const KdeDirections& places, double within,
                                                  const Monitor& monitor) const = 0;

  /// In the order of the index: each row's weight, and the squared chord to its nearest neighbour.
  struct Neighbours {
    std::vector<double> weight;
    std::vector<double> nearest;
  };
  [[nodiscard]] virtual Neighbours neighbours() const = 0;

  /// For each row, in the same order, sums over the others of e and of e q, where q is the squared
  /// chord and e = weight exp(-kappa (q - nearest) / 2).
  [[nodiscard]] virtual std::vector<std::array<double, 2>> fisher_sums(
      double kappa, std::span<const double> nearest, const Monitor& monitor) const = 0;

  /// The scores, before the kernel's normalisation, of the bandwidths step, 2 step, ... in radians.
  static constexpr int most_steps = 180;
  [[nodiscard]] virtual std::vector<double> epanechnikov_scores(double step, int steps,
                                                                const Monitor& monitor) const = 0;

  Space space;
  std::int64_t rows;
  bool axial;
  std::vector<double> row_weights;  ///< Empty if all are equal.
  bool longitudes_from_zero = false;
};

/// Columns of directions, which are either on the host and packed, or in the space's memory.
struct KdeColumns {
  std::vector<Array<const double>> directions;
  std::span<const double> weights;  ///< They sum to 1, or are empty.
  bool axial = false;
};

/// Null if a row is no direction.
std::unique_ptr<KdeEngine> make_kde_engine(Space space, const KdeColumns& data);
/// The bytes of `sets` indexed sets of points.
double sphere_tree_bytes(Space space, std::int64_t size, std::int64_t sets);

template <class Exec>
std::unique_ptr<KdeEngine> make_kde_engine_on(const Exec& exec, const KdeColumns& data);

/// How many replicates each of the ranks draws and evaluates together.
std::int64_t null_batch(Space space, std::int64_t sample_size, std::int64_t targets,
                        std::int64_t replicates, int ranks);

inline constexpr double uniform_density = 0.25 / std::numbers::pi;

/// The sums of a test for each target: the replicates that reach the data, and two moments.
inline constexpr int null_sums = 3;

/// A rank's work on replicates.
struct NullBatches {
  std::int64_t size;
  /// Starts on the replicates from a first one, and adds them to the rank's sums.
  std::function<void(std::int64_t, std::span<double> maxima, const std::function<void(double)>&)>
      run;
  std::function<void()> wait;  ///< Until the maxima are there.
  std::function<std::vector<double>()> sums;
};

/// The state once all are done. The first rank's sums must start from those of options.resume.
KdeState run_replicates(const KdeOptions& options, std::int64_t replicates, const NullBatches& null,
                        const Monitor& monitor);

/// As plan_kde, beside an index of the data that is already made.
void require_estimate_memory(Space space, std::int64_t rows, const KdeOptions& options);
/// Throws std::invalid_argument.
void check_kernel(const KdeKernel& kernel);
/// The same, and std::length_error for more rows or places than the limit.
void check_options(std::int64_t rows, const KdeOptions& options);
/// The kernel's height at its centre, if its integral is 1.
double kernel_height(const KdeKernel& kernel);

/// The deviation in radians of the normal kernel that smooths as much, up to 1.
double deviation_in_radians(const KdeKernel& kernel);

/// The analytic density at the options' places. If the tails need not be `exact`, and pairs would
/// take long, a series gives 0 where it is no more than its error.
std::vector<double> analytic_density(const KdeEngine& engine, const KdeOptions& options, bool exact,
                                     const Monitor& monitor);

/// (1 + the maxima that reach each threshold) / (1 + the maxima).
std::vector<double> global_p_values(std::span<const double> thresholds, std::vector<double> maxima);

/// Beyond this, KdeModeSearch::if_quick gives up.
inline constexpr std::int64_t most_quick_rows = 200'000;

/// The first of the highest.
std::int64_t highest(std::span<const double> density);
std::vector<std::int64_t> find_modes(std::span<const double> density, const KdeOptions& options,
                                     bool axial);

}  // namespace sheaf::detail
