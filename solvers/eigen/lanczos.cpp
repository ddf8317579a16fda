// Block Lanczos on (A - shift M)⁻¹ M, with full orthogonalisation and thick restarts. After each
// pass, the pairs whose true residuals are small are locked, and the next pass works beside them.
// The inertia of further factors then counts the eigenvalues, and passes go on until all are found.

#include "sheaf/solvers/eigen/detail/methods.hpp"
#include "sheaf/solvers/linear/detail/factors.hpp"

namespace sheaf::detail {
namespace {

template <class Exec>
class Lanczos {
 public:
  Lanczos(Pencil<Exec>& pencil, const EigenRequest& request, const EigenOptions& options,
          const Monitor& monitor)
      : pencil_(pencil),
        request_(request),
        options_(options),
        monitor_(monitor),
        basis_(pencil.basis(lanczos_vectors(request.count))),
        image_(pencil.vectors(lanczos_block)) {}

  EigenPairs<Exec> run() {
    place_shift();
    int wanted = request_.count;
    double accuracy = 0.1 * options_.tolerance;
    bool confirmed = false;
    for (int steps = 30 + 2 * wanted, idle = 0; !confirmed && idle < 8;) {
      const int before = locked_;
      const bool settled = pass(wanted, std::max(accuracy, 1e-15), steps);
      idle = locked_ > before ? 0 : idle + 1;
      wanted = request_.count - locked_;
      if (wanted == 0) {
        const std::int64_t missed = count_missed();
        confirmed = missed == 0;
        if (missed < 0) break;
        wanted = static_cast<int>(std::min<std::int64_t>(missed, request_.count));
        if (missed < fewest_missed_) idle = 0;
        fewest_missed_ = std::min(fewest_missed_, missed);
      } else if (settled) {
        if (locked_ == before) accuracy *= 1e-3;
      } else if (!move_shift()) {
        steps *= 2;
      }
      if (iterations_ >= options_.max_iterations) break;
    }
    if (!confirmed && fewest_missed_ < INT64_MAX) {
      throw EigenBreakdown("the inertia shows " + std::to_string(fewest_missed_) +
                           " eigenvalues that Lanczos did not find in " +
                           std::to_string(iterations_) + " iterations");
    }
    return {pairs_, basis_.v, iterations_, confirmed};
  }

 private:
  /// Factors sign A - shift M, and returns its negative eigenvalues: INT64_MAX if it is singular,
  /// or is not `definite` as it should be.
  std::int64_t factor(std::optional<SparseFactor>& made, double sign, double shift, bool definite,
                      bool keeps) const {
    report(monitor_, "factor", static_cast<double>(locked_) / request_.count);
    SystemTraits traits = pencil_.traits;
    traits.definite = traits.maybe_definite = definite;
    made.emplace(
        traits, [this, sign, shift] { return pencil_.shifted_entries(sign, shift); },
        pencil_.fill_order);
    try {
      made->factor(keeps);
      return made->negative_pivots();
    } catch (const NotPositiveDefinite&) {
      return INT64_MAX;
    } catch (const SingularMatrix&) {
      return INT64_MAX;
    }
  }

  /// Whether no more than `found` eigenvalues lie below the shift.
  bool shift_to(double shift, int found) {
    shift_ = shift;
    return factor(factor_, sign_, shift, found == 0, true) <= found;
  }

  /// A little off, since users ask for those near an eigenvalue that they know.
  [[nodiscard]] double nudge(double shift) const {
    return 0x1p-36 * std::max(std::abs(shift), 0.1 * pencil_.least_scale);
  }

  void place_shift() {
    if (request_.which == Which::nearest) {
      std::int64_t below = INT64_MAX;
      for (double times = 1; below == INT64_MAX; times *= 1000) {
        if (times > 1e9) throw EigenBreakdown("A - shift M is singular at every shift");
        shift_ = request_.shift - times * nudge(request_.shift);
        below = factor(factor_, 1, shift_, false, true);
      }
      if (below > 0 && static_cast<double>(below) < pencil_.traits.rows) return;
      request_.which = below == 0 ? Which::smallest : Which::largest;
      if (below == 0) return;
    }
    sign_ = request_.which == Which::smallest ? 1 : -1;
    const std::optional<double> radius = pencil_.parts.radius;
    if (sign_ > 0 && !radius && shift_to(-nudge(0), 0)) return;
    // Gershgorin's bound holds if M is diagonal.
    const double bound = radius ? 1.5 * *radius : pencil_.greatest_scale;
    for (double times = 1.001; !shift_to(-times * bound, 0); times *= 8) {
      if (times > 1e12) throw EigenBreakdown("the mass matrix is not positive definite");
    }
  }

  /// Brings the shift up to the first pair that is not found, if that is much closer.
  bool move_shift() {
    if (request_.which == Which::nearest || std::ssize(pairs_) == locked_) return false;
    const RitzPair& next = pairs_[locked_];
    const double value = sign_ * next.value;
    const double old = shift_;
    const auto found_below = [&](double shift) {
      return static_cast<int>(
          std::ranges::count_if(std::span(pairs_).first(locked_),
                                [&](const RitzPair& p) { return sign_ * p.value < shift; }));
    };
    double gap = std::max(
        {0.3 * next.residual, 0.03 * std::abs(pairs_.back().value - next.value), nudge(value)});
    if (gap > 0.3 * (value - old)) return false;
    for (; gap < 0.5 * (value - old); gap *= 6) {
      if (shift_to(value - gap, found_below(value - gap))) return true;
    }
    (void)shift_to(old, locked_);
    return false;
  }

  void invert(int first, const DenseBlock& images) {
    make_sparse_inverse<Exec>(*factor_, false)
        ->apply(pencil_.exec(),
                view_of<Exec>(block_of<Exec>(basis_.mv, first, static_cast<int>(images.columns))),
                view_of<Exec>(images));
  }

  /// The places of a projection's eigenvalues, largest in size first.
  static std::vector<int> by_size(const std::vector<double>& values) {
    std::vector<int> order(values.size());
    for (int k = 0; k < std::ssize(order); ++k) order[k] = k;
    std::ranges::stable_sort(order, {}, [&](int k) { return -std::abs(values[k]); });
    return order;
  }

  /// Seeks `wanted` more pairs. Returns whether the recurrence says that it has them.
  bool pass(int wanted, double accuracy, int most_steps) {
    constexpr int b = lanczos_block;
    // It starts from the pairs that fell short. A step first rids them of stiff components.
    const int given = std::min(b - 1, static_cast<int>(pairs_.size()) - locked_);
    pencil_.complete(basis_, locked_, given, b, ++seed_);
    invert(locked_, as_block(image_));
    pencil_.copy(as_block(image_), block_of<Exec>(basis_.v, locked_, b));
    pencil_.complete(basis_, locked_, b, b, ++seed_);

    SmallDense projected;
    for (int step = 1;; ++step) {
      report(monitor_, "solve", static_cast<double>(locked_) / request_.count);
      const int size = projected.rows + b;
      const int next = locked_ + size;
      invert(next - b, as_block(image_));
      pencil_.copy(as_block(image_), block_of<Exec>(basis_.v, next, b));
      pencil_.complete(basis_, next, b, b, ++seed_);
      const SmallDense weights =
          pencil_.gram(block_of<Exec>(basis_.mv, locked_, size + b), as_block(image_));
      projected = bordered(projected, weights.part(0, 0, size, b));
      SmallDense ritz = projected;
      const std::vector<double> values = diagonalize(ritz);
      std::vector<int> order = by_size(values);
      const SmallDense errors = weights.part(size, 0, b, b) * ritz.part(size - b, 0, b, size);

      int done = 0;
      for (; done < std::min(wanted, size); ++done) {
        double error = 0;
        for (int i = 0; i < b; ++i) error = std::hypot(error, errors(i, order[done]));
        if (!(error <= accuracy * std::abs(values[order[done]]))) break;
        // The rounding of a value that dwarfs the next would spoil that, so it is locked first.
        if (done + 1 < size &&
            std::abs(values[order[done]]) > 1e5 * std::abs(values[order[done + 1]])) {
          wanted = done + 1;
        }
      }
      if (++iterations_ >= options_.max_iterations || step >= most_steps || done == wanted) {
        order.resize(std::min(wanted, size));
        pencil_.transform(basis_, locked_, ritz.select(order));
        lock(static_cast<int>(order.size()));
        return done == wanted;
      }
      if (size + b <= lanczos_basis(request_.count)) continue;
      order.resize(wanted + (size - wanted) / 3);
      SmallDense restart(size + b, static_cast<int>(order.size()) + b);
      restart.place(0, 0, ritz.select(order));
      restart.place(size, restart.columns - b, diagonal_matrix(std::vector<double>(b, 1)));
      pencil_.transform(basis_, locked_, restart);
      projected = diagonal_matrix(values).select(order).transposed().select(order);
    }
  }

  /// Judges the locked pairs and `count` more. Those that have converged go first.
  void lock(int count) {
    // One more step makes the true residual as small as that of the recurrence.
    const MultiVector<Exec> images = pencil_.vectors(count);
    invert(locked_, as_block(images));
    pencil_.copy(as_block(images), block_of<Exec>(basis_.v, locked_, count));
    pairs_ =
        pencil_.rayleigh_ritz(basis_, locked_ + pencil_.orthonormalize(basis_, locked_, count));
    std::vector<int> order = most_wanted(request_, pairs_);
    const auto rest = std::ranges::stable_partition(
        order, [&](int k) { return pairs_[k].meets(options_.tolerance); });
    locked_ = static_cast<int>(order.size() - rest.size());
    keep_pairs(pencil_, basis_, pairs_, order);
  }

  /// Of those that rank clearly ahead of the last pair. Negative if rounding spoils the count.
  std::int64_t count_missed() {
    const RitzPair& last = pairs_.back();
    const double bound = rank_of(request_, last.value) -
                         (1e-7 * std::abs(last.value) + 10 * (last.residual + last.rounding));
    const std::int64_t found = std::ranges::count_if(
        pairs_, [&](const RitzPair& pair) { return rank_of(request_, pair.value) < bound; });
    const auto below = [&](double shift) {
      std::optional<SparseFactor> counter;
      return factor(counter, sign_, shift, false, false);
    };
    const bool nearest = request_.which == Which::nearest;
    if (nearest && bound <= 0) return 0;
    const std::int64_t upper = below(nearest ? request_.shift + bound : bound);
    const std::int64_t lower = nearest ? below(request_.shift - bound) : 0;
    return std::max(upper, lower) == INT64_MAX ? -1 : upper - lower - found;
  }

  Pencil<Exec>& pencil_;
  EigenRequest request_;
  const EigenOptions& options_;
  const Monitor& monitor_;
  Basis<Exec> basis_;
  MultiVector<Exec> image_;
  std::optional<SparseFactor> factor_;
  double sign_ = 1;
  double shift_ = 0;             ///< Of sign A.
  std::vector<RitzPair> pairs_;  ///< Of the first vectors of the basis.
  int locked_ = 0;
  int iterations_ = 0;
  std::int64_t fewest_missed_ = INT64_MAX;
  std::uint64_t seed_ = 0;
};

}  // namespace

template <class Exec>
EigenPairs<Exec> lanczos(Pencil<Exec>& pencil, const EigenRequest& request,
                         const EigenOptions& options, const Monitor& monitor) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Lanczos::solve");
  return Lanczos<Exec>(pencil, request, options, monitor).run();
}

template EigenPairs<Instance> lanczos(Pencil<Instance>&, const EigenRequest&, const EigenOptions&,
                                      const Monitor&);

}  // namespace sheaf::detail
