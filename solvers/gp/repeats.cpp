#include "sheaf/solvers/gp/detail/repeats.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

#include "sheaf/kernels/host/detail/first_touch.hpp"

namespace sheaf::detail {
namespace {

using Columns = std::vector<const double*>;

/// A hash table that threads fill together. A slot ends with the first of its equal rows.
class FirstRows {
 public:
  FirstRows(Columns columns, std::int64_t rows)
      : columns_(std::move(columns)), bits_(std::bit_width(static_cast<std::uint64_t>(rows)) + 1) {
    resize_on_threads(slots_, std::size_t{1} << bits_);
    std::int64_t distinct = 0;
#pragma omp parallel for reduction(+ : distinct) if (rows > 65536)
    for (std::int64_t row = 0; row < rows; ++row) distinct += add(static_cast<int>(row)) ? 1 : 0;
    distinct_ = distinct;
  }

  [[nodiscard]] std::int64_t distinct() const { return distinct_; }

  [[nodiscard]] int operator()(int row) const {
    std::size_t at = home(row);
    while (!equal(slots_[at] - 1, row)) at = next(at);
    return slots_[at] - 1;
  }

 private:
  /// Returns whether the row took an empty slot.
  bool add(int row) {
    for (std::size_t at = home(row);; at = next(at)) {
      const std::atomic_ref slot(slots_[at]);
      int held = 0;
      if (slot.compare_exchange_strong(held, row + 1)) return true;
      if (!equal(held - 1, row)) continue;
      while (held > row + 1 && !slot.compare_exchange_weak(held, row + 1)) {
      }
      return false;
    }
  }

  [[nodiscard]] std::size_t home(int row) const {
    std::uint64_t hash = 0;
    for (const double* column : columns_) {
      hash ^= std::bit_cast<std::uint64_t>(column[row] + 0.0);  // -0 becomes 0
      for (int round = 0; round < 2; ++round) hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    }
    return hash >> (64 - bits_);
  }
  [[nodiscard]] std::size_t next(std::size_t at) const { return (at + 1) & (slots_.size() - 1); }
  [[nodiscard]] bool equal(int a, int b) const {
    return std::ranges::all_of(columns_, [&](const double* of) { return of[a] == of[b]; });
  }

  Columns columns_;
  std::size_t bits_;
  std::vector<int> slots_;  ///< Rows from 1; 0 is empty.
  std::int64_t distinct_ = 0;
};

class PoolingEngine final : public VecchiaEngine {
 public:
  PoolingEngine(Space space, const VecchiaData& data, const FirstRows& first)
      : columns_(data.columns),
        rows_(std::ssize(data.inputs[0])),
        pools_(first.distinct()),
        width_(std::ssize(columns_) / rows_),
        pool_of_(rows_),
        inputs_(data.inputs.size()),
        means_(pools_ * width_),
        scatter_(width_ * width_) {
    for (int row = 0; row < rows_; ++row) join(row, first(row), data.inputs);
    for (double& share : shares_) {
      log_sizes_ += std::log(share);
      share = 1 / share;
    }
    for (std::int64_t c = 0; c < width_; ++c) {
      double* mean = &means_[c * pools_];
      for (std::int64_t i = 0; i < rows_; ++i) mean[pool_of_[i]] += columns_[c * rows_ + i];
      for (std::int64_t p = 0; p < pools_; ++p) mean[p] *= shares_[p];
    }
    for (std::int64_t i = 0; i < rows_; ++i) {
      for (std::int64_t a = 0; a < width_; ++a) {
        for (std::int64_t b = 0; b < width_; ++b)
          scatter_[a * width_ + b] += deviation(a, i) * deviation(b, i);
      }
    }
    const auto places = static_cast<int>(pools_);
    const VecchiaCounts counts{std::min(data.counts.fitting, places - 1),
                               std::min(data.counts.predicting, places), data.counts.nearest};
    pooled_ = make_vecchia_engine(
        space, {inputs_, shares_, means_, counts, data.ordering, data.options, true});
  }

  void arrange(const Metric& metric, const Monitor& monitor) override {
    pooled_->arrange(metric, monitor);
  }
  void set_kernel(const FlatKernel& kernel) override { pooled_->set_kernel(kernel); }

  std::vector<double> sum(const VecchiaSums& sums, double noise, double trained_noise,
                          const Monitor& monitor) override {
    std::vector<double> all = pooled_->sum(sums, noise, trained_noise, monitor);
    const double variance = all[VecchiaSums::variance] / static_cast<double>(pools_);
    all[VecchiaSums::variance] = variance * static_cast<double>(rows_);
    if (noise <= 4 * std::numeric_limits<double>::epsilon() * variance) {
      all[VecchiaSums::lost_pivots] += 1;
      return all;
    }
    const auto repeats = static_cast<double>(rows_ - pools_);
    all[VecchiaSums::log_determinant] += repeats * std::log(noise) + log_sizes_;
    double* product = &all[VecchiaSums::first_product];
    for (std::int64_t a = 0; a < width_; ++a) {
      for (std::int64_t b = 0; b <= a; ++b) *product++ += scatter_[a * width_ + b] / noise;
    }
    if (sums.parameters == 0) return all;

    // The noise is the last parameter.
    const double trained = trained_noise / noise;
    double* slope = &all[sums.first_information() - sums.slope_size()];
    *slope++ += repeats * trained;
    for (const double entry : scatter_) *slope++ += entry / noise * trained / 2;
    all.back() += repeats * trained * trained / 2;
    return all;
  }

  std::vector<double> precision(double noise, const Monitor& monitor) override {
    const std::vector<double> of_pools = pooled_->precision(noise, monitor);
    std::vector<double> all(rows_ * (width_ + 1));
    for (std::int64_t i = 0; i < rows_; ++i) {
      const double share = shares_[pool_of_[i]];
      const double* pool = &of_pools[pool_of_[i] * (width_ + 1)];
      double* own = &all[i * (width_ + 1)];
      for (std::int64_t c = 0; c < width_; ++c) own[c] = deviation(c, i) / noise + share * pool[c];
      own[width_] = (1 - share) / noise + share * share * pool[width_];
    }
    return all;
  }

  std::vector<double> krige(const GpPoints& points, double noise, const Monitor& monitor) override {
    return pooled_->krige(points, noise, monitor);
  }
  Chain chain(const GpPoints& points, double noise, double jitter,
              const Monitor& monitor) override {
    return pooled_->chain(points, noise, jitter, monitor);
  }

 private:
  /// Counts the row in `shares_`.
  void join(int row, int first, const GpPoints& inputs) {
    if (first == row) {
      pool_of_[row] = static_cast<int>(shares_.size());
      shares_.push_back(0);
      for (std::size_t d = 0; d < inputs.size(); ++d) inputs_[d].push_back(inputs[d][row]);
    }
    pool_of_[row] = pool_of_[first];
    shares_[pool_of_[row]] += 1;
  }

  [[nodiscard]] double deviation(std::int64_t column, std::int64_t row) const {
    return columns_[column * rows_ + row] - means_[column * pools_ + pool_of_[row]];
  }

  std::span<const double> columns_;
  std::int64_t rows_;
  std::int64_t pools_;
  std::int64_t width_;
  std::vector<int> pool_of_;
  GpPoints inputs_;
  std::vector<double> shares_;  ///< One over each pool's rows.
  std::vector<double> means_;
  std::vector<double> scatter_;  ///< The columns' products about their pools' means.
  double log_sizes_ = 0;
  std::unique_ptr<VecchiaEngine> pooled_;
};

}  // namespace

std::unique_ptr<VecchiaEngine> make_pooling_engine(Space space, const VecchiaData& data,
                                                   const FlatKernel& kernel) {
  if (!data.noise.empty()) return make_vecchia_engine(space, data);
  Columns read;
  for (const KernelAxis& axis : kernel.axes) {
    const double* column = data.inputs[axis.input].data();
    if (std::ranges::count(read, column) == 0) read.push_back(column);
  }
  const std::int64_t rows = std::ssize(data.inputs[0]);
  const FirstRows first(read, rows);
  if (first.distinct() == rows) return make_vecchia_engine(space, data);
  return std::make_unique<PoolingEngine>(space, data, first);
}

}  // namespace sheaf::detail
