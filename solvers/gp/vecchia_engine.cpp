#include "sheaf/solvers/gp/detail/vecchia_engine.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "sheaf/kernels/detail/device.hpp"
#include "sheaf/kernels/host/detail/first_touch.hpp"
#include "sheaf/kernels/points/detail/neighbours.hpp"
#include "sheaf/solvers/detail/replicates.hpp"
#include "sheaf/solvers/gp/detail/covariance_passes.hpp"
#include "sheaf/solvers/gp/detail/vecchia_passes.hpp"

namespace sheaf::detail {
namespace {

/// Clears the workers' sums, or adds them up over the groups, lane by lane.
struct WorkerSums {
  double* first;
  std::int64_t groups;
  std::int64_t stride;
  double* totals;  ///< Null to clear.

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    double total = 0;
    for (std::int64_t g = 0; g < groups; ++g) {
      if (totals == nullptr) first[g * stride + i] = 0;
      total += first[g * stride + i];
    }
    if (totals != nullptr) totals[i] = total;
  }
};

/// Makes positions among other points the numbers that follow the data's.
struct NumberOthers {
  PointLists lists;
  int rows;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    int& entry = lists.entries[i / lists.length * lists.stride + i % lists.length];
    if (entry >= 0) entry += rows;
  }
};

template <class Exec>
class Engine final : public VecchiaEngine {
 public:
  Engine(const Exec& exec, const VecchiaData& data)
      : exec_(exec),
        data_(data),
        ranks_(data.options.communicator),
        rows_(std::ssize(data.inputs[0])),
        own_(share_of(rows_, ranks_)),
        column_count_(static_cast<int>(std::ssize(data.columns) / rows_)),
        kernel_(exec) {}

  void arrange(const Metric& metric, const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Vecchia::arrange");
    report_together(monitor, "order", 0);
    neighbours_ = {};
    max_min_ = {};
    tree_.reset();
    metric_ = metric;
    tree_.emplace(exec_, metric.embed(data_.inputs, {0, rows_}), metric.caps());
    std::vector<std::span<const double>> all;
    all.reserve(used_.size() + column_count_ + 1);
    for (const int input : used_) all.emplace_back(data_.inputs[input]);
    for (int c = 0; c < column_count_; ++c) all.push_back(data_.columns.subspan(c * rows_, rows_));
    if (!data_.noise.empty()) all.push_back(data_.noise);
    values_ = {};
    values_ = in_order(all, tree_->rows());
  }

  /// Blocks hold only the inputs that the kernel reads.
  void set_kernel(const FlatKernel& kernel) override {
    FlatKernel compact = kernel;
    used_.clear();
    for (KernelAxis& axis : compact.axes) {
      if (std::ranges::count(used_, axis.input) == 0) used_.push_back(axis.input);
      axis.input = static_cast<int>(std::ranges::find(used_, axis.input) - used_.begin());
    }
    kernel_.set(compact);
    exec_.fence();
  }

  std::vector<double> sum(const VecchiaSums& sums, double noise, double trained_noise,
                          const Monitor& monitor) override {
    find_neighbours(monitor);
    const Kokkos::Profiling::ScopedRegion region("sheaf::Vecchia::likelihood");
    const Crew crew = prepare(data_.counts.fitting, sums, own_.size());
    const std::int64_t count = sums.size() * lanes;
    const Vector<Exec> totals = allocate<double>(exec_, "sheaf::Vecchia::sums", count);
    WorkerSums workers{scratch_.data() + crew.layout.first_sum * lanes, crew.workers / Block::group,
                       crew.layout.size * lanes, nullptr};
    Kokkos::parallel_for("sheaf::Vecchia::clear", Range<Exec>(exec_, 0, count), workers);
    pass_over_data(crew, noise, AddLikelihood{trained_noise}, "factor", monitor);
    workers.totals = totals.data();
    Kokkos::parallel_for("sheaf::Vecchia::add", Range<Exec>(exec_, 0, count), workers);
    const std::vector<double> by_lane = download(exec_, totals);
    std::vector<double> all(sums.size());
    for (std::int64_t i = 0; i < count; ++i) all[i / lanes] += by_lane[i];
    reduce_all(ranks_, Reduce::sum, std::span(all));
    return all;
  }

  std::vector<double> precision(double noise, const Monitor& monitor) override {
    find_neighbours(monitor);
    const Kokkos::Profiling::ScopedRegion region("sheaf::Vecchia::precision");
    const Vector<Exec> sums =
        zeros<double>(exec_, "sheaf::Vecchia::precision", rows_ * (column_count_ + 1));
    pass_over_data(prepare(data_.counts.fitting, {column_count_, 0}, own_.size()), noise,
                   AddPrecision{tree_->rows().data(), sums.data()}, "invert", monitor);
    std::vector<double> all;
    append(all, sums);
    reduce_all(ranks_, Reduce::sum, std::span(all));
    return all;
  }

  std::vector<double> krige(const GpPoints& points, double noise, const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Vecchia::predict");
    const std::int64_t count = std::ssize(points[0]);
    const int length = data_.counts.predicting;
    const int width = column_count_ + 1;
    const Crew crew = prepare(length, {column_count_, 0}, share_of(count, ranks_).size());
    const auto lists = allocate<int>(exec_, "sheaf::Vecchia::neighbours", crew.batch * length);
    const auto results = allocate<double>(exec_, "sheaf::Vecchia::kriged", crew.batch * width);
    std::vector<double> all;
    reserve_large(all, share_of(count, ranks_).size() * width);
    in_batches(count, crew.batch, "predict", monitor, [&](const Share& some) {
      const Vector<Exec> places =
          upload(exec_, "sheaf::Vecchia::places", metric_.embed(points, some));
      find_around(*tree_, max_min(), places.data(), data_.counts.nearest,
                  {lists.data(), some.size(), length, length});
      const Vector<Exec> inputs = in_order(used_of(points, some), {});
      const VecchiaPoints others{some.size(), inputs.data(), nullptr, nullptr, 0};
      launch(crew,
             {kernel_.arrays(), data_points(noise), others, lists.data(), rows_, some.size(),
              least_kriging_pivot},
             Krige{results.data(), 0});
      append(all, Vector<Exec>(results.data(), some.size() * width));
    });
    return gathered(ranks_, std::move(all));
  }

  Chain chain(const GpPoints& points, double noise, double jitter,
              const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Vecchia::sample");
    const std::int64_t count = std::ssize(points[0]);
    const PointTree<Exec> tree(exec_, metric_.embed(points, {0, count}), metric_.caps());
    const Ranking<Exec> order = max_min_order(tree);
    const Vector<Exec> inputs = in_order(used_of(points, {0, count}), tree.rows());
    const VecchiaPoints others{count, inputs.data(), nullptr, nullptr, jitter};

    const int of_data = data_.counts.predicting;
    const auto of_points =
        static_cast<int>(std::min<std::int64_t>(data_.counts.nearest, count - 1));
    const int length = of_data + of_points;
    const int width = column_count_ + 1 + of_points;
    const Crew crew = prepare(length, {column_count_, 0}, share_of(count, ranks_).size());
    const auto lists = allocate<int>(exec_, "sheaf::Vecchia::neighbours", crew.batch * length);
    const auto results = allocate<double>(exec_, "sheaf::Vecchia::kriged", crew.batch * width);
    std::vector<double> laws;
    std::vector<int> earlier;
    in_batches(count, crew.batch, "sample", monitor, [&](const Share& some) {
      find_around(*tree_, max_min(), tree.arrays().point(some.begin), data_.counts.nearest,
                  {lists.data(), some.size(), of_data, length});
      const PointLists chained{lists.data() + of_data, some.size(), of_points, length};
      find_earlier(tree, order, some.begin, chained);
      const std::vector<int> found = download(exec_, lists);
      for (std::int64_t i = 0; i < some.size(); ++i)
        std::copy_n(found.begin() + i * length + of_data, of_points, std::back_inserter(earlier));
      Kokkos::parallel_for("sheaf::Vecchia::number", Range<Exec>(exec_, 0, some.size() * of_points),
                           NumberOthers{chained, static_cast<int>(rows_)});
      launch(crew,
             {kernel_.arrays(), data_points(noise), others, lists.data(), rows_ + some.begin,
              some.size(), least_kriging_pivot},
             Krige{results.data(), of_points});
      append(laws, Vector<Exec>(results.data(), some.size() * width));
    });
    return in_sequence(download(exec_, order.keys), download(exec_, tree.rows()),
                       gathered(ranks_, std::move(earlier)), gathered(ranks_, std::move(laws)),
                       of_points, jitter);
  }

 private:
  using Block = VecchiaBlock<Exec>;
  static constexpr std::int64_t lanes = Block::width * Block::group;
  /// A prediction has more neighbours than the fit has tried, and does without those that add
  /// nothing to the others.
  static constexpr double least_kriging_pivot = 1e-14;

  /// A device's registers have room for this many threads on each multiprocessor.
  static constexpr int team_size = 128;
  static constexpr int teams_together = 3;
  using Workers = Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::int64_t>, LightWeight,
                                      Kokkos::LaunchBounds<team_size, teams_together>>;

  [[nodiscard]] std::int64_t multiprocessors() const {
    return exec_.concurrency() / device_limits(exec_).threads;
  }

  struct Crew {
    VecchiaLayout layout;
    std::int64_t workers;
    std::int64_t batch;  ///< The rows between two reports of progress; the same on all ranks.
  };

  /// Makes room for as many workers as pay, for about `rows` on each rank.
  Crew prepare(int neighbours, const VecchiaSums& sums, std::int64_t rows) {
    const VecchiaLayout layout(neighbours, static_cast<int>(used_.size()), sums);
    const std::int64_t each = layout.size * lanes;
    const std::int64_t busy = is_host<Exec>
                                  ? exec_.concurrency()
                                  : multiprocessors() * teams_together * team_size / lanes;
    const std::int64_t groups = std::max<std::int64_t>(
        1, std::min({busy, ceil_div(rows, lanes), most_vecchia_scratch / each}));
    if (std::ssize(scratch_) < groups * each) {
      scratch_ = {};
      scratch_ = allocate<double>(exec_, "sheaf::Vecchia::scratch", groups * each);
    }
    const std::int64_t work = is_host<Exec> ? std::int64_t{1} << 22 : std::int64_t{1} << 15;
    const std::int64_t turns = std::max<std::int64_t>(work / layout.size / lanes * Block::group, 1);
    const std::int64_t batch = std::min(groups * lanes * turns, rows + 1);
    return {layout, groups * Block::group, reduced(ranks_, Reduce::min, batch)};
  }

  template <class Job>
  void launch(const Crew& crew, const VecchiaRows& rows, const Job& job) const {
    Kokkos::parallel_for(
        "sheaf::Vecchia::blocks", Workers(exec_, 0, crew.workers).set_chunk_size(1),
        VecchiaPass<Exec, Job>{crew.layout, rows, scratch_.data(), crew.workers, job});
  }

  void report_together(const Monitor& monitor, std::string_view phase, double fraction) const {
    cancel_together(ranks_, [&] { report(monitor, phase, fraction); });
  }

  /// Gives `body` this rank's share of `count` items, some at a time.
  template <class Body>
  void in_batches(std::int64_t count, std::int64_t batch, std::string_view phase,
                  const Monitor& monitor, const Body& body) const {
    const Share own = share_of(count, ranks_);
    const std::int64_t most = ceil_div(count, ranks_.size());
    for (std::int64_t done = 0; done < most; done += batch) {
      exec_.fence();
      report_together(monitor, phase, static_cast<double>(done) / static_cast<double>(most));
      if (done < own.size())
        body(Share{own.begin + done, std::min(own.begin + done + batch, own.end)});
    }
  }

  template <class Job>
  void pass_over_data(const Crew& crew, double noise, const Job& job, std::string_view phase,
                      const Monitor& monitor) const {
    const int length = crew.layout.neighbours;
    const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::sqrt(length + 1.0);
    in_batches(rows_, crew.batch, phase, monitor, [&](const Share& some) {
      launch(crew,
             {kernel_.arrays(), data_points(noise), VecchiaPoints{},
              neighbours_.data() + (some.begin - own_.begin) * length, some.begin, some.size(),
              data_.options.allow_small_pivots ? 0 : rounding},
             job);
    });
  }

  const Ranking<Exec>& max_min() {
    if (max_min_.keys.size() == 0) max_min_ = max_min_order(*tree_);
    return max_min_;
  }

  void find_neighbours(const Monitor& monitor) {
    if (neighbours_.size() > 0) return;
    const int length = data_.counts.fitting;
    const bool given = data_.ordering == GpApproximation::Ordering::given;
    const Ranking<Exec> order = given ? given_order(*tree_) : max_min();
    const auto lists = allocate<int>(exec_, "sheaf::Vecchia::neighbours", own_.size() * length + 1);
    const std::int64_t batch = is_host<Exec> ? 1 << 16 : 1 << 21;
    in_batches(rows_, batch, "neighbours", monitor, [&](const Share& some) {
      find_earlier(
          *tree_, order, some.begin,
          {lists.data() + (some.begin - own_.begin) * length, some.size(), length, length});
    });
    neighbours_ = lists;
  }

  [[nodiscard]] VecchiaPoints data_points(double noise) const {
    const double* columns = values_.data() + std::ssize(used_) * rows_;
    return {
        rows_,   values_.data(), data_.noise.empty() ? nullptr : columns + column_count_ * rows_,
        columns, noise,          data_.noise_scales};
  }

  [[nodiscard]] std::vector<std::span<const double>> used_of(const GpPoints& points,
                                                             const Share& some) const {
    std::vector<std::span<const double>> columns;
    columns.reserve(used_.size());
    for (const int input : used_)
      columns.push_back(std::span(points[input]).subspan(some.begin, some.size()));
    return columns;
  }

  /// The columns one after the other, each with the entries at `rows`, or as it is without them.
  [[nodiscard]] Vector<Exec> in_order(const std::vector<std::span<const double>>& columns,
                                      const Vector<Exec, int>& rows) const {
    const std::int64_t count = columns.empty() ? 0 : std::ssize(columns[0]);
    Vector<Exec> all = allocate<double>(exec_, "sheaf::Vecchia::values", columns.size() * count);
    double* to = all.data();
    for (const std::span<const double> column : columns) {
      if (rows.size() == 0) {
        Kokkos::deep_copy(exec_, Vector<Exec>(to, count), as_view(column));
      } else {
        const Vector<Exec, const double> given = borrow(exec_, "sheaf::Vecchia::column", column);
        Kokkos::parallel_for("sheaf::Vecchia::gather", Range<Exec>(exec_, 0, count),
                             FetchAt<int>{given.data(), rows.data(), to});
        exec_.fence();
      }
      to += count;
    }
    exec_.fence();
    return all;
  }

  void append(std::vector<double>& all, const Vector<Exec>& more) const {
    resize_on_threads(all, all.size() + more.size());
    Kokkos::deep_copy(exec_, as_view(std::span(all).last(more.size())), more);
    exec_.fence();
  }

  /// From the tree's order to the max-min one.
  [[nodiscard]] Chain in_sequence(const std::vector<std::uint64_t>& keys,
                                  const std::vector<int>& rows, const std::vector<int>& earlier,
                                  const std::vector<double>& laws, int length,
                                  double jitter) const {
    std::vector<int> positions(keys.size());
    std::iota(positions.begin(), positions.end(), 0);
    std::sort(positions.begin(), positions.end(), [&](int a, int b) { return keys[a] > keys[b]; });
    std::vector<int> places(keys.size());
    for (int k = 0; k < std::ssize(keys); ++k) places[positions[k]] = k;
    Chain made{{}, length, {}, {}, {}, jitter};
    for (const std::int64_t at : positions) {
      const double* law = &laws[at * (column_count_ + 1 + length) + column_count_];
      made.order.push_back(rows[at]);
      made.variances.push_back(std::max(law[0], 0.0));
      for (int k = 0; k < length; ++k) {
        const int other = earlier[at * length + k];
        made.earlier.push_back(other < 0 ? -1 : places[other]);
        made.weights.push_back(law[1 + k]);
      }
    }
    return made;
  }

  Exec exec_;
  VecchiaData data_;
  Communicator ranks_;
  std::int64_t rows_;
  Share own_;
  int column_count_;
  std::vector<int> used_;
  StoredKernel<Exec> kernel_;
  Metric metric_;
  std::optional<PointTree<Exec>> tree_;
  Ranking<Exec> max_min_;
  Vector<Exec> values_;  ///< The inputs that are used, the columns and the noise, by position.
  Vector<Exec, int> neighbours_;
  Vector<Exec> scratch_;
};

}  // namespace

template <class Exec>
std::unique_ptr<VecchiaEngine> make_vecchia_engine_on(const Exec& exec, const VecchiaData& data) {
  return std::make_unique<Engine<Exec>>(exec, data);
}

template std::unique_ptr<VecchiaEngine> make_vecchia_engine_on(const Instance&, const VecchiaData&);

}  // namespace sheaf::detail
