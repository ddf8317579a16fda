#include "sheaf/solvers/kde/detail/engine.hpp"

#include <algorithm>

#include "sheaf/kernels/detail/allocate.hpp"
#include "sheaf/kernels/detail/staging.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/kde/detail/null_kernels.hpp"
#include "sheaf/solvers/kde/detail/pair_sums.hpp"

namespace sheaf::detail {
namespace {

struct ReadColumns {
  SpherePoint* points;
  const double* first;
  const double* second;
  const double* third;    ///< Null for latitudes and longitudes.
  const double* weights;  ///< Null if all are `weight`.
  double weight;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const double w = weights == nullptr ? weight : weights[i];
    points[i] = third == nullptr ? from_degrees(first[i], second[i], w)
                                 : from_vector(first[i], second[i], third[i], w);
  }
};

/// The centres of a grid's cells, with their areas by the midpoint rule.
struct PlaceCells {
  SpherePoint* points;
  int latitudes;
  int longitudes;

  KOKKOS_FUNCTION void operator()(std::int64_t cell) const {
    const int row = static_cast<int>(cell) / longitudes;
    const int column = static_cast<int>(cell) % longitudes;
    const double latitude = 90 - (row + 0.5) * 180 / latitudes;
    const double area = 2 * std::numbers::pi * std::numbers::pi / latitudes / longitudes *
                        of_degrees(latitude).cosine;
    points[cell] = from_degrees(latitude, column * 360.0 / longitudes, area);
  }
};

struct Unsort {
  SphereSets targets;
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
  Engine(const Exec& exec, const KdeData& data)
      : KdeEngine(space_of<Exec>, std::ssize(data.directions[0]), data.axial),
        exec_(exec),
        samples_(read(data.directions, data.weights)) {
    samples_.bound(exec, 1);
    exec.fence();
  }

  [[nodiscard]] std::vector<std::array<double, 4>> directions() const override {
    std::vector<std::array<double, 4>> all;
    all.reserve(rows);
    for (const SpherePoint& p : download(exec_, samples_.given()))
      all.push_back({p.x, p.y, p.z, p.w});
    return all;
  }

  [[nodiscard]] KdeResult estimate(const KdeOptions& options, std::span<const double> null_weights,
                                   const Monitor& monitor) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::estimate");
    const Tree targets = options.points.empty() ? place(options.grid) : read(options.points, {});
    const std::int64_t count = targets.sets().size;
    const Densities observed = room_for(targets, 1);
    evaluate(options, samples_, 1, level_for(samples_, 1, targets), targets, observed,
             [&](double done) { report(monitor, "density", done); });
    const Vector<Exec> in_order = allocate<double>(exec_, "sheaf::Kde::density", count);
    Kokkos::parallel_for("sheaf::Kde::unsort", Range<Exec>(exec_, 0, count),
                         Unsort{targets.sets(), observed.values.data(), in_order.data()});
    KdeResult result;
    result.density = download(exec_, in_order);
    if (options.points.empty()) result.grid_integral = download(exec_, observed.integrals)[0];
    if (options.significance) test(options, null_weights, targets, observed, result, monitor);
    return result;
  }

  [[nodiscard]] Neighbours neighbours() const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::neighbours");
    const SphereSets& all = samples_.sets();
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
    const SphereSets& all = samples_.sets();
    const Vector<Exec, const double> least = borrow(exec_, "sheaf::Kde::nearest", nearest);
    const Vector<Exec> sums = allocate<double>(exec_, "sheaf::Kde::sums", 2 * all.padded);
    launch("sheaf::Kde::fisher_sums", all.padded, pairs(all, VonMisesFisher(kappa).reach),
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
    const SphereSets& all = samples_.sets();
    const Vector<Exec> scores = zeros<double>(exec_, "sheaf::Kde::scores", steps);
    launch("sheaf::Kde::epanechnikov_scores", all.padded, 4 * pairs(all, step * steps),
           EpanechnikovScores<Exec>{{}, all, axial, step, steps, scores.data()},
           [&](double done) { report(monitor, "bandwidth", done); });
    std::vector<double> result = download(exec_, scores);
    for (double& score : result) score -= std::log(sides());
    return result;
  }

 private:
  using Tree = SphereTree<Exec>;

  /// For each set of samples, in the order of the targets' index.
  struct Densities {
    Vector<Exec> values;
    Vector<Exec> integrals;
    Vector<Exec> maxima;
  };

  [[nodiscard]] double sides() const { return axial ? 2 : 1; }

  /// About how many samples lie within a chord of one place.
  [[nodiscard]] double pairs(const SphereSets& samples, double chord) const {
    return sides() * static_cast<double>(samples.size) * std::min(chord * chord / 4, 1.0);
  }

  [[nodiscard]] Densities room_for(const Tree& targets, std::int64_t sets) const {
    return {allocate<double>(exec_, "sheaf::Kde::densities", sets * targets.sets().padded),
            allocate<double>(exec_, "sheaf::Kde::integrals", sets),
            allocate<double>(exec_, "sheaf::Kde::maxima", sets)};
  }

  [[nodiscard]] Tree read(const KdeDirections& columns, std::span<const double> weights) const {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::index");
    const std::int64_t count = std::ssize(columns[0]);
    Tree tree(exec_, count, 1);
    // The columns pass through the array that the sort fills afterwards.
    auto* staging = reinterpret_cast<double*>(tree.sets().points);
    Staging<Exec> sender(exec_, columns.size() * columns[0].size_bytes() + weights.size_bytes());
    const auto send = [&](std::span<const double> column, int slot) -> const double* {
      if (column.empty()) return nullptr;
      if constexpr (is_host<Exec>) return column.data();
      sender.send(staging + slot * count, column);
      return staging + slot * count;
    };
    Kokkos::parallel_for("sheaf::Kde::read", Range<Exec>(exec_, 0, count),
                         ReadColumns{tree.given().data(), send(columns[0], 0), send(columns[1], 1),
                                     columns.size() == 3 ? send(columns[2], 2) : nullptr,
                                     send(weights, 3), 1 / static_cast<double>(count)});
    tree.sort(exec_, 1, false);
    return tree;
  }

  [[nodiscard]] Tree place(const KdeGrid& grid) const {
    Tree tree(exec_, grid.cells(), 1);
    Kokkos::parallel_for("sheaf::Kde::grid", Range<Exec>(exec_, 0, grid.cells()),
                         PlaceCells{tree.given().data(), grid.latitudes, grid.longitudes});
    tree.sort(exec_, 1, true);
    return tree;
  }

  /// Runs the packets of `places` places, in launches short enough to report progress between.
  template <class Kernel, class Report>
  void launch(const std::string& label, std::int64_t places, double pairs_each,
              const Kernel& kernel, const Report& progress) const {
    constexpr int lanes = PacketOn<Exec>::lanes;
    const double affordable = (is_host<Exec> ? 1e8 * exec_.concurrency() : 1e11) / (pairs_each + 1);
    const auto at_once =
        32 * std::max<std::int64_t>(std::llround(affordable / 32),
                                    exec_.concurrency() / (is_host<Exec> ? 1 : 32));
    for (std::int64_t first = 0; first < places; first += at_once) {
      if (first > 0) exec_.fence();
      progress(static_cast<double>(first) / static_cast<double>(places));
      DynamicRange<Exec> policy(exec_, first / lanes, std::min(first + at_once, places) / lanes);
      Kokkos::parallel_for(label, policy.set_chunk_size(pairs_each > 1e4 ? 1 : 8), kernel);
    }
  }

  /// The level of the samples' tree whose nodes are searched apart. It sets the order of the sums.
  [[nodiscard]] int level_for(const Tree& samples, std::int64_t sets, const Tree& targets) const {
    std::int64_t places = sets * targets.sets().padded;
    int level = 0;
    // Items should fill the space, and many times over if they are long, since most end at once.
    const auto too_few = [&] {
      const int height = samples.sets().depth - level;
      const std::int64_t threads = exec_.concurrency() * (is_host<Exec> ? 32 : 1);
      return height > 3 && places < threads * (height > 5 ? 64 : 1);
    };
    for (; too_few(); places *= 4) ++level;
    return level;
  }

  template <class Report>
  void evaluate(const KdeOptions& options, const Tree& samples, std::int64_t sets, int level,
                const Tree& targets, const Densities& out, const Report& progress) const {
    const KdeKernel& kernel = options.kernel;
    const std::int64_t places = (sets * targets.sets().padded) << (2 * level);
    if (level > 0) fill(exec_, out.values, 0);
    const auto sum = [&]<class Profile>(const Profile& profile) {
      launch("sheaf::Kde::sum", places,
             std::ldexp(pairs(samples.sets(), profile.reach), -2 * level),
             SumKernel<Exec, Profile>{profile, samples.sets(), targets.sets(), axial, level,
                                      kernel_height(kernel) / sides(), out.values.data()},
             progress);
    };
    const double angle = kernel.bandwidth * radians_per_degree;
    if (kernel.type == KdeKernel::Type::von_mises_fisher) {
      sum(VonMisesFisher(kernel.kappa));
    } else if (angle <= NarrowEpanechnikov<true>::widest) {
      sum(NarrowEpanechnikov<true>(angle));
    } else if (angle <= NarrowEpanechnikov<false>::widest) {
      sum(NarrowEpanechnikov<false>(angle));
    } else {
      sum(WideEpanechnikov(angle));
    }
    Kokkos::parallel_for(
        "sheaf::Kde::summarize", Teams<Exec>(exec_, sets, is_host<Exec> ? 1 : 256),
        Summarize<Exec>{targets.sets(), options.normalization == KdeNormalization::grid,
                        out.values.data(), out.integrals.data(), out.maxima.data()});
  }

  void test(const KdeOptions& options, std::span<const double> null_weights, const Tree& targets,
            const Densities& observed, KdeResult& result, const Monitor& monitor) const {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Kde::significance");
    const std::int64_t replicates = options.significance->replicates;
    const std::int64_t size = std::ssize(null_weights);
    const std::int64_t count = targets.sets().size;
    const Communicator& comm = options.communicator;
    const std::int64_t batch = null_batch(space, size, count, replicates, comm.size());
    const Tree draws(exec_, size, batch);
    // As for a whole batch on one rank, so that a maximum does not depend on how they are shared.
    const int level = level_for(draws, null_batch(space, size, count, replicates, 1), targets);
    const Densities null = room_for(targets, batch);
    const Vector<Exec, const double> weights = borrow(exec_, "sheaf::Kde::weights", null_weights);
    const Vector<Exec> tallies =
        comm.rank() == 0 && !options.resume.sums.empty()
            ? upload(exec_, "sheaf::Kde::tallies", options.resume.sums)
            : zeros<double>(exec_, "sheaf::Kde::tallies", Tally::columns * count);
    const auto run = [&](std::int64_t first, std::span<double> maxima,
                         const std::function<void(double)>& progress) {
      const auto sets = static_cast<std::int64_t>(maxima.size());
      Kokkos::parallel_for("sheaf::Kde::draw", Range<Exec>(exec_, 0, sets * size),
                           DrawUniform{draws.given().data(), weights.data(), size, first,
                                       options.significance->seed});
      draws.sort(exec_, sets, true);
      draws.bound(exec_, sets);
      evaluate(options, draws, sets, level, targets, null, progress);
      Kokkos::parallel_for(
          "sheaf::Kde::tally", Range<Exec>(exec_, 0, count * ceil_div(sets, Tally::run)),
          Tally{targets.sets(), observed.values.data(), null.values.data(), sets, tallies.data()});
      Kokkos::deep_copy(exec_, as_view(maxima), Vector<Exec>(null.maxima.data(), sets));
    };
    KdeState state = run_replicates(
        options, replicates,
        {batch, run, [&] { exec_.fence(); }, [&] { return download(exec_, tallies); }}, monitor);
    result.null_size = size;
    result.null_maxima = std::move(state.maxima);
    const std::vector<double>& sums = state.sums;
    const auto total = static_cast<double>(replicates);
    for (std::int64_t i = 0; i < count; ++i) {
      const double shift = sums[count + i] / total;
      result.p_cell.push_back((1 + sums[i]) / (1 + total));
      result.null_mean.push_back(uniform_density + shift);
      result.null_std.push_back(
          std::sqrt(positive_part(sums[2 * count + i] / total - shift * shift)));
    }
  }

  Exec exec_;
  Tree samples_;
};

}  // namespace

template <class Exec>
std::unique_ptr<KdeEngine> make_kde_engine_on(const Exec& exec, const KdeData& data) {
  return std::make_unique<Engine<Exec>>(exec, data);
}

template std::unique_ptr<KdeEngine> make_kde_engine_on(const Instance&, const KdeData&);

}  // namespace sheaf::detail
