// LOBPCG (Knyazev, 2001), on an orthonormal basis [X, P, W] of Ritz vectors, their last steps and
// their preconditioned residuals, as in Duersch, Shao, Yang and Gu (2018). A pair that has
// converged stays in X, but brings no P or W.

#include "sheaf/solvers/eigen/detail/methods.hpp"
#include "sheaf/solvers/linear/detail/hierarchy.hpp"
#include "sheaf/solvers/linear/detail/residuals.hpp"

namespace sheaf::detail {
namespace {

/// Products that are only ever combined drift from the true ones.
constexpr int refresh_every = 100;

/// Enough that multigrid on a singular A does not drown all else in its null space.
constexpr double coarse_shift = 1e-9;

template <class Exec>
class Lobpcg {
 public:
  Lobpcg(Pencil<Exec>& pencil, const EigenRequest& request)
      : pencil_(pencil),
        block_(lobpcg_block(request.count)),
        sign_(request.which == Which::largest ? -1 : 1) {
    if (sign_ > 0 && pencil.traits.maybe_definite) make_preconditioner();
    s_ = pencil.basis(3 * block_);
    as_ = pencil.vectors(3 * block_);
    pencil.randomize(block_of<Exec>(as_, 0, block_), 1);
    precondition(block_of<Exec>(as_, 0, block_), block_of<Exec>(s_.v, 0, block_));
    refresh();
  }

  /// Starts again from X alone, with true products.
  void refresh() {
    pencil_.complete(s_, 0, block_, block_, 2);
    projected_ = {};
    active_.clear();
    extend(block_);
  }

  [[nodiscard]] std::vector<RitzPair> measure() { return pencil_.measure(s_, as_, values_); }

  void step(const std::vector<RitzPair>& pairs, double tolerance) {
    const Exec& exec = pencil_.exec();
    active_.clear();
    for (int c = 0; c < block_; ++c) {
      if (!pairs[c].meets(tolerance)) active_.push_back(c);
    }
    // The residuals wait where the products of W will go.
    const int first = projected_.rows;
    const auto count = static_cast<int>(active_.size());
    for (int k = 0; k < count; ++k) {
      const int c = active_[k];
      Kokkos::parallel_for("sheaf::Lobpcg::residual", Range<Exec>(exec, 0, pencil_.rows()),
                           Combine{Columns<double>(as_)[first + k], 1, Columns<double>(as_)[c],
                                   -values_[c], Columns<double>(s_.mv)[c]});
    }
    precondition(block_of<Exec>(as_, first, count), block_of<Exec>(s_.v, first, count));
    extend(pencil_.orthonormalize(s_, first, count));
  }

  [[nodiscard]] const MultiVector<Exec>& vectors() const { return s_.v; }

 private:
  void make_preconditioner() {
    const RankRows<Exec>& a = pencil_.stiffness();
    try {
      m_ = make_multigrid(pencil_.exec(), as_csr(pencil_.exec(), a, true), a.coupling.nodes,
                          pencil_.parts.near_null_space, {coarse_shift})
               .preconditioner;
    } catch (const NotPositiveDefinite&) {
      m_ = nullptr;
    }
  }

  void precondition(const DenseBlock& r, const DenseBlock& z) const {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Lobpcg::precondition");
    m_ ? m_->apply(pencil_.exec(), view_of<Exec>(r), view_of<Exec>(z)) : pencil_.copy(r, z);
  }

  /// Takes in `count` more vectors of the basis, and turns it into the next X and P.
  void extend(int count) {
    const int first = projected_.rows;
    const int size = first + count;
    pencil_.multiply_by_a(block_of<Exec>(s_.v, first, count), block_of<Exec>(as_, first, count));
    SmallDense border =
        pencil_.gram(block_of<Exec>(s_.v, 0, size), block_of<Exec>(as_, first, count));
    for (double& entry : border.values) entry *= sign_;
    SmallDense ritz = bordered(projected_, border);
    const std::vector<double> all = diagonalize(ritz);

    // P is the part of the old active vectors that the new X lacks.
    const int rest = size - block_;
    active_.resize(std::min<std::size_t>(active_.size(), rest));
    SmallDense steps = ritz.part(0, block_, block_, rest).transposed() *
                       ritz.part(0, 0, block_, block_).select(active_);
    make_orthonormal(steps);
    SmallDense weights(size, block_ + steps.columns);
    weights.place(0, 0, ritz.part(0, 0, size, block_));
    weights.place(0, block_, ritz.part(0, block_, size, rest) * steps);
    pencil_.transform(s_, 0, weights);
    pencil_.transform(as_, 0, weights);

    projected_ = SmallDense(weights.columns, weights.columns);
    projected_.place(0, 0, diagonal_matrix(std::span(all).first(block_)));
    projected_.place(block_, block_,
                     steps.transposed() * (diagonal_matrix(std::span(all).last(rest)) * steps));
    values_.assign(all.begin(), all.begin() + block_);
    for (double& value : values_) value *= sign_;
  }

  Pencil<Exec>& pencil_;
  int block_;
  double sign_;
  std::shared_ptr<Preconditioner<Exec>> m_;
  Basis<Exec> s_;
  MultiVector<Exec> as_;
  SmallDense projected_;  ///< sign A, on X and P.
  std::vector<double> values_;
  std::vector<int> active_;
};

}  // namespace

template <class Exec>
EigenPairs<Exec> lobpcg(Pencil<Exec>& pencil, const EigenRequest& request,
                        const EigenOptions& options, const Monitor& monitor,
                        const std::function<bool(int)>& gives_up) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Lobpcg::solve");
  Lobpcg<Exec> search(pencil, request);
  EigenPairs<Exec> found;
  for (bool fresh = true;;) {
    found.pairs = search.measure();
    double digits = 0;
    int met = 0;
    for (const RitzPair& pair : std::span(found.pairs).first(request.count)) {
      met += pair.meets(options.tolerance) ? 1 : 0;
      const double share = std::log(pair.residual / std::abs(pair.value)) / std::log(1e-8);
      digits += pair.meets(options.tolerance) ? 1 : share > 0 ? std::min(share, 1.0) : 0;
    }
    report(monitor, "solve", digits / request.count);
    const bool ends = met == request.count || found.iterations >= options.max_iterations;
    if ((ends && fresh) || (!ends && !fresh && gives_up(found.iterations))) break;
    if (!fresh && (ends || found.iterations % refresh_every == 0)) {
      search.refresh();
      fresh = true;
    } else {
      search.step(found.pairs, options.tolerance);
      ++found.iterations;
      fresh = false;
    }
  }
  found.pairs.resize(request.count);
  found.vectors = search.vectors();
  return found;
}

template EigenPairs<Instance> lobpcg(Pencil<Instance>&, const EigenRequest&, const EigenOptions&,
                                     const Monitor&, const std::function<bool(int)>&);

}  // namespace sheaf::detail
