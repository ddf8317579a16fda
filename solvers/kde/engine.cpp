#include "sheaf/solvers/kde/detail/engine.hpp"

#include <algorithm>

#include "sheaf/kernels/detail/staging.hpp"
#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/kde/detail/adaptive_widths.hpp"
#include "sheaf/solvers/kde/detail/null_kernels.hpp"
#include "sheaf/solvers/kde/detail/slope_sums.hpp"

namespace sheaf::detail {
namespace {

struct Column {
  const double* values = nullptr;
  std::int64_t stride = 1;

  KOKKOS_FUNCTION double operator[](std::int64_t i) const { return values[i * stride]; }
};

struct ReadColumns {
  static constexpr int no_direction = 1;
  static constexpr int from_zero = 2;

  SpherePoint* points;
  Column first;
  Column second;
  Column third;    ///< Null for latitudes and longitudes.
  Column weights;  ///< Null if all are `weight`.
  double weight;

  KOKKOS_FUNCTION void operator()(std::int64_t i, int& found) const {
    const double w = weights.values == nullptr ? weight : weights[i];
    const double a = first[i];
    const double b = second[i];
    if (third.values != nullptr) {
      const SpherePoint p = from_vector(a, b, third[i], w);
      points[i] = p;
      found |= squared_length(p.x, p.y, p.z) < 2 ? from_zero : no_direction;
    } else if (Kokkos::abs(a) <= 90 && Kokkos::abs(b) <= 360) {
      points[i] = from_degrees(a, b, w);
      found |= b > 180 ? from_zero : 0;
    } else {
      found |= no_direction;
    }
  }
};

struct PlaceCells {
  SpherePoint* points;
  GridCells grid;

  KOKKOS_FUNCTION void operator()(std::int64_t cell) const {
    points[cell] = grid[static_cast<int>(cell)];
  }
};

struct Unsort {
  Targets targets;
  const double* sorted;
  double* given;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const { given[targets.origin(i)] = sorted[i]; }
};

struct CopyWeights {
  const SpherePoint* points;
  double* weights;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const { weights[i] = points[i].w; }
};

template <class Exec>
class Engine final : public KdeEngine {
 public:
  Engine(const Exec& exec, const KdeColumns& data)
      : KdeEngine(space_of<Exec>, data.directions[0].rows(), data.axial), exec_(exec) {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::read");
    // A few points may never be indexed, and the index of many should not have to copy them.
    if (rows > 1 << 16) tree_.emplace(exec, rows, 1);
    given_ = tree_ ? tree_->given() : spare_room<SpherePoint>(exec, "sheaf::Kde::directions", rows);
    const int found = read(data, given_, tree_ ? tree_->sets().points : nullptr);
    all_directions_ = (found & ReadColumns::no_direction) == 0;
    longitudes_from_zero = (found & ReadColumns::from_zero) != 0;
  }

  [[nodiscard]] bool all_directions() const { return all_directions_; }

  [[nodiscard]] std::vector<std::array<double, 4>> directions() const override {
    std::vector<std::array<double, 4>> all;
    all.reserve(rows);
    for (const SpherePoint& p : download(exec_, given_)) all.push_back({p.x, p.y, p.z, p.w});
    return all;
  }

  [[nodiscard]] std::vector<double> density(const KdeOptions& options, Summation summation,
                                            const Monitor& monitor) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::estimate");
    const Samples samples = samples_for(options.kernel, summation, monitor);
    const Places places = place(options, summation);
    const KernelSums<Exec> sums(exec_, options.kernel, axial, summation, rows, places.targets, {});
    sums.run(samples, 1, [&](double done) { report(monitor, "density", done); });
    return in_given_order(places.targets, sums.values());
  }

  [[nodiscard]] std::array<std::vector<double>, 2> split_density(
      const KdeOptions& options, std::int64_t split, Summation summation,
      const Monitor& monitor) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::estimate");
    const Samples pooled = samples_for(options.kernel, summation, monitor);
    const Places places = place(options, summation);
    const KernelSums<Exec> sums(exec_, options.kernel, axial, summation, rows, places.targets, {});
    const auto dealt = allocate<SpherePoint>(exec_, "sheaf::Kde::dealt", pooled.tree.padded);
    std::array<std::vector<double>, 2> both;
    for (int k = 0; k < 2; ++k) {
      sums.run(deal(pooled, {pooled.tree, dealt.data(), split, -1, 0}, 1, 1 - k, k), 1,
               [&](double done) { report(monitor, "density", (k + done) / 2); });
      both[k] = in_given_order(places.targets, sums.values());
    }
    return both;
  }

  [[nodiscard]] KdeState test_uniformity(const KdeOptions& options,
                                         std::span<const double> null_weights,
                                         std::span<const double> thresholds, Summation summation,
                                         const Monitor& monitor) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::significance");
    const std::int64_t size = std::ssize(null_weights);
    const ReplicateBatch batch = batch_for(options, size);
    const Vector<Exec, const double> weights = borrow(exec_, "sheaf::Kde::weights", null_weights);
    std::optional<Tree> tree;
    std::optional<AdaptiveWidths<Exec>> widths;
    if (summation == Summation::tree) tree.emplace(exec_, size, batch.most);
    if (options.kernel.adaptive > 0)
      widths.emplace(exec_, options.kernel, axial, tree->sets(), batch);
    const Vector<Exec, SpherePoint> drawn =
        tree ? tree->given() : allocate<SpherePoint>(exec_, "sheaf::Kde::draws", batch.most * size);
    const auto draw = [&](std::int64_t first, std::int64_t sets, const Reporter& progress) {
      Kokkos::parallel_for(
          "sheaf::Kde::draw", Range<Exec>(exec_, 0, sets * size),
          DrawUniform{drawn.data(), weights.data(), size, first, options.significance->seed});
      if (!tree) return Samples::unsorted(drawn.data(), size);
      tree->sort(exec_, sets, true);
      tree->bound(exec_, sets);
      if (!widths) return Samples{tree->sets()};
      widths->find(sets, [&](double) { progress(0); });
      return widths->samples();
    };
    return test(options, size, thresholds, summation, draw, monitor);
  }

  [[nodiscard]] KdeState test_split(const KdeOptions& options, std::int64_t split,
                                    std::span<const double> thresholds, Summation summation,
                                    const Monitor& monitor) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::significance");
    const Samples pooled = samples_for(options.kernel, summation, monitor);
    const auto dealt = allocate<SpherePoint>(exec_, "sheaf::Kde::dealt",
                                             batch_for(options, rows).most * pooled.tree.padded);
    const auto draw = [&](std::int64_t first, std::int64_t sets, const Reporter& /*progress*/) {
      return deal(pooled, {pooled.tree, dealt.data(), split, first, options.significance->seed},
                  sets, 1, -1);
    };
    return test(options, rows, thresholds, summation, draw, monitor);
  }

  [[nodiscard]] std::vector<double> width_factors(const KdeKernel& kernel,
                                                  const Monitor& monitor) const override {
    const double* factors = widths_of(kernel, monitor).factors();
    return in_given_order(Targets::sorted(index()), factors);
  }

  [[nodiscard]] std::vector<Slope> slopes(const KdeKernel& kernel, const KdeDirections& at,
                                          double within, const Monitor& monitor) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::modes");
    const Samples samples = samples_for(kernel, Summation::tree, monitor);
    const Places places = place(at);
    const Targets& targets = places.targets;
    const Vector<Exec> sums =
        zeros<double>(exec_, "sheaf::Kde::slopes", Slope::sums * targets.size);
    const int level = level_for(exec_, samples.tree, targets.padded);
    const double reach = samples.widths == nullptr ? std::min(reach_of(kernel), within) : 0;
    const auto run = [&](const auto& sum) {
      launch_places<1>(exec_, "sheaf::Kde::slopes", targets.padded << (2 * level),
                       std::ldexp(4 * pairs_within(reach_of(kernel), rows, axial), -2 * level), sum,
                       [&](double done) { report(monitor, "modes", done); });
    };
    static const SquaredAngle squared_angle;
    if (kernel.type == KdeKernel::Type::von_mises_fisher) {
      run(SlopeSums<Exec, true>{squared_angle, samples, targets, axial, level, kernel.kappa / 2,
                                reach, sums.data()});
    } else {
      run(SlopeSums<Exec, false>{squared_angle, samples, targets, axial, level,
                                 std::pow(kernel.bandwidth * radians_per_degree, -2), reach,
                                 sums.data()});
    }
    static_assert(sizeof(Slope) == Slope::sums * sizeof(double));
    std::vector<Slope> result(targets.size);
    Kokkos::deep_copy(exec_, as_view(std::span(&result[0].value, sums.size())), sums);
    exec_.fence();
    return result;
  }

  [[nodiscard]] Neighbours neighbours() const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::neighbours");
    const SphereSets& all = index();
    const Vector<Exec> found = allocate<double>(exec_, "sheaf::Kde::neighbours", all.padded);
    const Vector<Exec> real(found.data(), rows);
    Kokkos::parallel_for("sheaf::Kde::weights", Range<Exec>(exec_, 0, rows),
                         CopyWeights{all.points, found.data()});
    std::vector<double> weights = download(exec_, real);
    launch("sheaf::Kde::nearest", all.padded, 0, FindNearest<Exec>{all, axial, found.data()},
           [](double) {});
    return {std::move(weights), download(exec_, real)};
  }

  [[nodiscard]] std::vector<std::array<double, 2>> fisher_sums(
      double kappa, std::span<const double> nearest, const Monitor& monitor) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::cross_validate");
    const SphereSets& all = index();
    const Vector<Exec, const double> least = borrow(exec_, "sheaf::Kde::nearest", nearest);
    const Vector<Exec> sums = allocate<double>(exec_, "sheaf::Kde::sums", 2 * all.padded);
    launch("sheaf::Kde::fisher_sums", all.padded,
           pairs_within(VonMisesFisher(kappa).reach, rows, axial),
           FisherSums<Exec>{all, axial, kappa / 2, least.data(), sums.data()},
           [&](double done) { report(monitor, "bandwidth", done); });
    const std::vector<double> flat = download(exec_, sums);
    std::vector<std::array<double, 2>> result(rows);
    for (std::int64_t i = 0; i < rows; ++i)
      result[i] = {flat[2 * i] / sides(), flat[2 * i + 1] / sides()};
    return result;
  }

  [[nodiscard]] std::vector<double> epanechnikov_scores(double step, int steps,
                                                        const Monitor& monitor) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::cross_validate");
    const SphereSets& all = index();
    const Vector<Exec> scores = zeros<double>(exec_, "sheaf::Kde::scores", steps);
    launch("sheaf::Kde::epanechnikov_scores", all.padded,
           4 * pairs_within(step * steps, rows, axial),
           EpanechnikovScores<Exec>{{}, all, axial, step, steps, scores.data()},
           [&](double done) { report(monitor, "bandwidth", done); });
    std::vector<double> result = download(exec_, scores);
    for (double& score : result) score -= std::log(sides());
    return result;
  }

 private:
  using Tree = SphereTree<Exec>;

  struct Places {
    std::optional<Tree> tree;
    Targets targets;
  };

  /// Makes the samples of some replicates, from a first one.
  using Draw = std::function<Samples(std::int64_t, std::int64_t, const Reporter&)>;

  [[nodiscard]] double sides() const { return axial ? 2 : 1; }

  /// Returns the flags of ReadColumns. The host's columns reach a device through `spare`, which has
  /// room for as many points, if it is given.
  [[nodiscard]] int read(const KdeColumns& data, const Vector<Exec, SpherePoint>& points,
                         SpherePoint* spare) const {
    const std::int64_t count = data.directions[0].rows();
    std::array<Array<const double>, 4> arrays;
    std::ranges::copy(data.directions, arrays.begin());
    arrays[3] = data.weights;
    const auto is_elsewhere = [](const Array<const double>& array) {
      return !array.empty() && array.memory() != memory_of<Exec>;
    };
    const auto sent = std::ranges::count_if(arrays, is_elsewhere);
    Vector<Exec> room;
    if (sent > 0 && spare == nullptr)
      room = spare_room<double>(exec_, "sheaf::Kde::sent", 4 * count);
    double* staging = spare == nullptr ? room.data() : reinterpret_cast<double*>(spare);
    Staging<Exec> sender(exec_, sent * count * sizeof(double));
    if (data.directions[0].memory() == Memory::device) Kokkos::fence("sheaf::Kde::caller");
    std::array<Column, 4> columns;
    const auto width = static_cast<int>(data.directions.size());
    const bool in_rows = is_elsewhere(arrays[0]) && arrays[0].strides()[0] == width;
    if (in_rows) sender.send(staging, std::span(arrays[0].data(), width * count));
    for (int c = 0; c < 4; ++c) {
      if (in_rows && c < width) {
        columns[c] = {staging + c, width};
      } else if (is_elsewhere(arrays[c])) {
        sender.send(staging + c * count, std::span(arrays[c].data(), count));
        columns[c] = {staging + c * count, 1};
      } else if (!arrays[c].empty()) {
        columns[c] = {arrays[c].data(), arrays[c].strides()[0]};
      }
    }
    int found = 0;
    Kokkos::parallel_reduce("sheaf::Kde::read", Range<Exec>(exec_, 0, count),
                            ReadColumns{points.data(), columns[0], columns[1], columns[2],
                                        columns[3], 1 / static_cast<double>(count)},
                            Kokkos::BOr<int>(found));
    return found;
  }

  [[nodiscard]] const SphereSets& index() const {
    if (indexed_) return tree_->sets();
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::index");
    if (!tree_) {
      tree_.emplace(exec_, rows, 1);
      Kokkos::deep_copy(exec_, tree_->given(), given_);
    }
    tree_->sort(exec_, 1, false);
    tree_->bound(exec_, 1);
    indexed_ = true;
    return tree_->sets();
  }

  /// The last kernel's are kept, since a run needs them again and again.
  [[nodiscard]] const AdaptiveWidths<Exec>& widths_of(const KdeKernel& kernel,
                                                      const Monitor& monitor) const {
    if (!widths_ || widths_->kernel() != kernel) {
      widths_.reset();
      auto made =
          std::make_unique<AdaptiveWidths<Exec>>(exec_, kernel, axial, index(), ReplicateBatch{});
      made->find(1, [&](double done) { report(monitor, "widths", done); });
      widths_ = std::move(made);
    }
    return *widths_;
  }

  [[nodiscard]] Samples samples_for(const KdeKernel& kernel, Summation summation,
                                    const Monitor& monitor) const {
    if (summation != Summation::tree) return Samples::unsorted(given_.data(), rows);
    return kernel.adaptive > 0 ? widths_of(kernel, monitor).samples() : Samples{index()};
  }

  [[nodiscard]] Places place(const KdeDirections& points) const {
    const Tree tree(exec_, std::ssize(points[0]), 1);
    KdeColumns columns;
    columns.directions.assign(points.begin(), points.end());
    static_cast<void>(read(columns, tree.given(), tree.sets().points));
    tree.sort(exec_, 1, false);
    return {tree, Targets::sorted(tree.sets())};
  }

  [[nodiscard]] Places place(const KdeOptions& options, Summation summation) const {
    if (!options.points.empty()) return place(options.points);
    const KdeGrid& grid = options.grid;
    if (summation != Summation::tree) return {std::nullopt, Targets::cells(grid)};
    const Tree tree(exec_, grid.cells(), 1);
    Kokkos::parallel_for("sheaf::Kde::grid", Range<Exec>(exec_, 0, grid.cells()),
                         PlaceCells{tree.given().data(), GridCells::of(grid)});
    tree.sort(exec_, 1, !grid.bounds);
    return {tree, Targets::sorted(tree.sets())};
  }

  [[nodiscard]] std::vector<double> in_given_order(const Targets& targets,
                                                   const double* values) const {
    if (targets.order.keys == nullptr)
      return download(exec_, Vector<Exec, const double>(values, targets.size));
    const Vector<Exec> in_order = allocate<double>(exec_, "sheaf::Kde::density", targets.size);
    Kokkos::parallel_for("sheaf::Kde::unsort", Range<Exec>(exec_, 0, targets.size),
                         Unsort{targets, values, in_order.data()});
    return download(exec_, in_order);
  }

  template <class Kernel>
  void launch(const std::string& label, std::int64_t places, double pairs_each,
              const Kernel& kernel, const Reporter& progress) const {
    launch_places<PacketOn<Exec>::lanes>(exec_, label, places, pairs_each, kernel, progress);
  }

  /// Sets of the pooled rows, with weights that sum to `first` and `second` in the two samples.
  [[nodiscard]] Samples deal(Samples pooled, const DealRows& dealer, std::int64_t sets,
                             double first, double second) const {
    Kokkos::parallel_for("sheaf::Kde::deal", Range<Exec>(exec_, 0, sets * pooled.tree.padded),
                         dealer);
    Kokkos::parallel_for("sheaf::Kde::balance", Teams<Exec>(exec_, sets, is_host<Exec> ? 1 : 256),
                         BalanceSamples<Exec>{dealer.points, pooled.tree.padded, first, second});
    pooled.tree.points = dealer.points;
    pooled.shared = true;
    return pooled;
  }

  /// Sums are ordered as on one rank, so that a maximum does not depend on how they are shared.
  [[nodiscard]] ReplicateBatch batch_for(const KdeOptions& options, std::int64_t size) const {
    const auto on = [&](int ranks) {
      return null_batch(space, size, count_places(options), options.significance->replicates,
                        ranks);
    };
    return {on(1), on(options.communicator.size())};
  }

  [[nodiscard]] KdeState test(const KdeOptions& options, std::int64_t size,
                              std::span<const double> thresholds, Summation summation,
                              const Draw& draw, const Monitor& monitor) const {
    const Places places = place(options, summation);
    const Targets& targets = places.targets;
    const ReplicateBatch batch = batch_for(options, size);
    const KernelSums<Exec> sums(exec_, options.kernel, axial, summation, size, targets, batch);
    const Vector<Exec> highest = allocate<double>(exec_, "sheaf::Kde::maxima", batch.most);
    const Vector<Exec, const double> least = borrow(exec_, "sheaf::Kde::thresholds", thresholds);
    const Vector<Exec> tallies =
        options.communicator.rank() == 0 && !options.resume.sums.empty()
            ? upload(exec_, "sheaf::Kde::tallies", options.resume.sums)
            : zeros<double>(exec_, "sheaf::Kde::tallies", Tally::columns * targets.size);
    const auto run = [&](std::int64_t first, std::span<double> maxima, const Reporter& progress) {
      const auto sets = static_cast<std::int64_t>(maxima.size());
      sums.run(draw(first, sets, progress), sets, progress);
      Kokkos::parallel_for("sheaf::Kde::summarize",
                           Teams<Exec>(exec_, sets, is_host<Exec> ? 1 : 256),
                           Summarize<Exec>{targets, options.normalization == KdeNormalization::grid,
                                           sums.values(), highest.data()});
      Kokkos::parallel_for("sheaf::Kde::tally",
                           Range<Exec>(exec_, 0, targets.size * ceil_div(sets, Tally::run)),
                           Tally{targets, least.data(), sums.values(), sets, tallies.data()});
      Kokkos::deep_copy(exec_, as_view(maxima), Vector<Exec>(highest.data(), sets));
    };
    return run_replicates(
        options, options.significance->replicates,
        {batch.most, run, [&] { exec_.fence(); }, [&] { return download(exec_, tallies); }},
        monitor);
  }

  Exec exec_;
  Vector<Exec, SpherePoint> given_;
  bool all_directions_ = false;
  mutable std::optional<Tree> tree_;
  mutable bool indexed_ = false;
  mutable std::unique_ptr<AdaptiveWidths<Exec>> widths_;
};

}  // namespace

template <class Exec>
std::unique_ptr<KdeEngine> make_kde_engine_on(const Exec& exec, const KdeColumns& data) {
  auto engine = std::make_unique<Engine<Exec>>(exec, data);
  if (!engine->all_directions()) return nullptr;
  return engine;
}

template std::unique_ptr<KdeEngine> make_kde_engine_on(const Instance&, const KdeColumns&);

}  // namespace sheaf::detail
