#include "sheaf/solvers/gp/detail/memory.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "sheaf/kernels/ranks/detail/block_cyclic.hpp"
#include "sheaf/solvers/gp/detail/rank_engine.hpp"
#include "sheaf/solvers/gp/detail/vecchia_engine.hpp"

namespace sheaf::detail {
namespace {

/// Of the fullest rank.
struct Need {
  double engine;  ///< In the memory of the engine's space.
  double host;
  double entries;  ///< Of the largest array that 32 bits must index.

  Need operator+(const Need& other) const {
    return {engine + other.engine, host + other.host, std::max(entries, other.entries)};
  }
};

/// The scaled points, their noise, the posterior, and then either its products or the result.
Need prediction_need(std::int64_t points, int inputs, double coefficients) {
  const double each = inputs + 3 + coefficients + std::max(coefficients + 1, 3.0);
  return {0, sizeof(double) * static_cast<double>(points) * each, 0};
}

class Budget {
 public:
  explicit Budget(const GpSetting& setting)
      : ranks_(setting.options.communicator),
        approximation_(setting.parameters.model().approximation),
        vecchia_(approximation_.type == GpApproximation::Type::vecchia),
        space_(ranks_.size() == 1 || vecchia_ ? setting.space : Space::openmp),
        inputs_(static_cast<int>(setting.data.inputs.size())),
        slots_(setting.parameters.kernel().slots),
        basis_(static_cast<int>(setting.basis.size())) {}

  /// The host has the data as given and scaled, and the mean's basis as solved and in two copies.
  [[nodiscard]] Need data(std::int64_t rows) const {
    const double host =
        sizeof(double) * static_cast<double>(rows) * (2 * inputs_ + 3 * basis_ + 12);
    if (vecchia_) return {vecchia_bytes(rows), host, static_cast<double>(rows)};
    const GpSizes sizes{rows, inputs_, slots_};
    if (ranks_.size() == 1) return {gp_engine_bytes(space_, sizes), host, 0};
    return {gp_rank_engine_bytes(sizes, ranks_.size()), host,
            GridShape(ranks_.size()).entries(rows, rows)};
  }

  [[nodiscard]] Need predictions(std::int64_t points) const {
    return prediction_need(points, inputs_, basis_);
  }

  /// The solved covariances with the data, the points' own, and the normals, draws and their copy.
  /// Under Vecchia's approximation: the points' tree, their chain in two copies, and the draws.
  [[nodiscard]] Need samples(std::int64_t rows, std::int64_t points, std::int64_t count) const {
    const double column = sizeof(double) * static_cast<double>(points);
    const double copy = column * static_cast<double>(count);
    if (vecchia_) {
      return {column * (4 * inputs_ + 6),
              copy + column * (4 * approximation_.neighbors + basis_ + 8),
              static_cast<double>(rows + points)};
    }
    if (ranks_.size() == 1)
      return {column * static_cast<double>(rows + points) + 2 * copy, copy, 0};
    const GridShape shape(ranks_.size());
    const double solved = shape.entries(rows, points);
    const double own = shape.entries(points, points);
    const double draws = shape.entries(points, count);
    return {sizeof(double) * (solved + own + draws), 3 * copy, std::max({solved, own, draws})};
  }

  [[nodiscard]] GpMemory split(const Need& need) const {
    if (space_ == Space::openmp) return {need.engine + need.host, 0};
    return {need.engine, need.host};
  }

  void require(const Need& need, const std::string& what) const {
    if (need.entries > GridShape::most_entries) {
      throw std::length_error(
          vecchia_ ? what + " is past the limit of 2147483647"
                   : what + " needs more than " + std::to_string(ranks_.size()) +
                         " ranks, since ScaLAPACK can index only 2147483647 entries of a matrix "
                         "on each");
    }
    require_memory(space_, split(need).bytes, what, ranks_);
    require_memory(Space::openmp, split(need).host_bytes, what, ranks_);
  }

  /// If need_of(count) is too much, the error also names the largest count that is not.
  template <class NeedOf>
  void require_count(std::int64_t count, const NeedOf& need_of, const std::string& what,
                     const std::string& unit, const std::string& advice = "") const {
    try {
      require(need_of(count), what + std::to_string(count) + unit);
    } catch (const std::length_error& error) {
      const double available = available_bytes(space_) / ranks_.size_on_machine();
      const double on_host = available_bytes(Space::openmp);
      const auto fit = [&](const Need& need) {
        return split(need).bytes <= available && split(need).host_bytes <= on_host &&
               need.entries <= GridShape::most_entries;
      };
      std::int64_t fits = 0;
      while (count - fits > 1) {
        const std::int64_t middle = std::midpoint(fits, count);
        (fit(need_of(middle)) ? fits : count) = middle;
      }
      throw std::length_error(error.what() + ("; at most " + std::to_string(fits)) + unit + " fit" +
                              advice);
    }
  }

  [[nodiscard]] bool vecchia() const { return vecchia_; }

 private:
  /// The tree as it is built, the orders, the values and the precision's sums; a share of the
  /// neighbours; and the workers' scratch.
  [[nodiscard]] double vecchia_bytes(std::int64_t rows) const {
    const VecchiaCounts counts = vecchia_counts(approximation_, std::max<std::int64_t>(rows, 1));
    const auto n = static_cast<double>(rows);
    const double each =
        std::max(VecchiaLayout(counts.fitting, inputs_, {basis_ + 1, slots_ + 1}).size,
                 VecchiaLayout(counts.predicting + counts.nearest, inputs_, {basis_ + 1, 0}).size);
    const double scratch =
        space_ == Space::openmp
            ? std::min<double>(4 * each * std::thread::hardware_concurrency(), most_vecchia_scratch)
            : 1.25 * std::max<double>(most_vecchia_scratch, 32 * each);
    return sizeof(double) * (n * (4 * inputs_ + 2 * basis_ + 8) + scratch) +
           sizeof(int) * n * counts.fitting / ranks_.size();
  }

  Communicator ranks_;
  GpApproximation approximation_;
  bool vecchia_;
  Space space_;  ///< Of the engine.
  int inputs_;
  int slots_;
  int basis_;
};

}  // namespace

GpMemory require_gp_memory(const GpSetting& setting, const GpSampling& sampling) {
  const Budget budget(setting);
  const std::int64_t rows = setting.data.rows();
  const auto of_data = [&](std::int64_t some) { return budget.data(some); };
  const auto with_predictions = [&](std::int64_t points) {
    // What the caller holds is taken to grow with the points.
    const double share =
        (static_cast<double>(points) + 1) / (static_cast<double>(sampling.predicted) + 1);
    return of_data(rows) + budget.predictions(points) + Need{0, share * sampling.caller_bytes, 0};
  };
  const auto of_all = [&](std::int64_t points) {
    return with_predictions(sampling.predicted) + budget.samples(rows, points, sampling.count);
  };
  if (budget.vecchia()) {
    budget.require_count(rows, of_data, "Vecchia's approximation on ", " rows");
  } else {
    budget.require_count(rows, of_data, "an exact Gaussian process on ", " rows",
                         "; for more, add the key approximation: {type: vecchia}");
  }
  budget.require_count(sampling.predicted, with_predictions, "predicting at ", " points");
  budget.require_count(sampling.points, of_all, "sampling jointly at ", " points");
  return budget.split(of_all(sampling.points));
}

void require_sample_memory(const GpSetting& setting, const GpSampling& sampling) {
  const Budget budget(setting);
  budget.require(budget.samples(setting.data.rows(), sampling.points, sampling.count),
                 "sampling jointly at " + std::to_string(sampling.points) + " points");
}

}  // namespace sheaf::detail
