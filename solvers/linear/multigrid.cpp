#include "sheaf/solvers/linear/multigrid.hpp"

#include "sheaf/kernels/ranks/detail/halo.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/hierarchy.hpp"

namespace sheaf {
namespace detail {

/// One step x += momentum * (x - previous x) + gain * (b - A x).
struct ChebyshevStep {
  double momentum;
  double gain;
};

/// The steps that damp the eigenvalues in [low, high] best (Saad, 2003, algorithm 12.1).
inline std::vector<ChebyshevStep> chebyshev_steps(int degree, double low, double high) {
  const double centre = (high + low) / 2;
  const double radius = (high - low) / 2;
  std::vector<ChebyshevStep> steps{{0, 1 / centre}};
  for (double rho = radius / centre; std::ssize(steps) < degree;) {
    const double next = 1 / (2 * centre / radius - rho);
    steps.push_back({next * rho, 2 * next / radius});
    rho = next;
  }
  return steps;
}

/// y = S x or S' x, for lower triangular blocks S along the diagonal.
template <int N>
struct ApplyScaling {
  const double* blocks;
  const double* x;
  double* y;
  bool transposed;
  int x_step;  ///< From one entry to the next.
  int y_step;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    for (int r = 0; r < N; ++r) {
      double sum = 0;
      for (int c = 0; c < N; ++c)
        sum += blocks[i * N * N + (transposed ? c * N + r : r * N + c)] * x[(i * N + c) * x_step];
      y[(i * N + r) * y_step] = sum;
    }
  }
};

template <class Exec>
struct DenseProduct {
  const double* matrix;
  const double* x;
  double* y;
  int step;

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    const int size = team.league_size();
    const double* row = matrix + std::int64_t{team.league_rank()} * size;
    double sum = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, size),
        [&](int j, double& share) { share += row[j] * x[j * step]; }, sum);
    Kokkos::single(Kokkos::PerThread(team), [&] { y[team.league_rank() * step] = sum; });
  }
};

template <class Exec>
class VCycle final : public BuiltInPreconditioner<Exec> {
 public:
  VCycle(const Exec& exec, const Hierarchy<Exec>& hierarchy) : hierarchy_(hierarchy) {
    std::int64_t ghosts_above = 0;
    for (const Level<Exec>& level : hierarchy.levels) {
      // Lanczos approaches the largest eigenvalue from below.
      const double high = 1.1 * level.largest_eigenvalue;
      const bool scalar = level.a.height == 1;
      const std::int64_t ghosts = std::max(level.nodes.count(), ghosts_above) * level.a.width;
      work_.push_back(
          {allocate<double>(exec, "sheaf::Multigrid::work", level.unknowns() + ghosts, 3),
           chebyshev_steps(scalar ? 2 : 3, high / (scalar ? 6 : 12), high),
           {exec, level.nodes, level.a.width},
           {exec, level.coarse_nodes, level.prolong.width}});
      ghosts_above = level.coarse_nodes.count();
    }
  }

  void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    // Threads wait for the matrices far more than they compute, so several vectors share a pass.
    const bool may_weave = is_host<Exec> && hierarchy_.levels[0].nodes.alone();
    for (int first = 0, count = 0; first < r.extent_int(1); first += count) {
      count = std::min(r.extent_int(1) - first, woven_vectors);
      if (!may_weave || count < 3) count = 1;
      const int woven = count == 1 ? 1 : woven_vectors;
      if (woven > 1) weave(exec, count);
      for (int c = 0; c < count; ++c)
        scale(exec, Columns<const double>(r)[first + c], vectors_of(0, woven)[0] + c, false, woven);
      const double* x = cycle(exec, 0, woven);
      for (int c = 0; c < count; ++c)
        scale(exec, x + c, Columns<double>(z)[first + c], true, woven);
    }
  }

  [[nodiscard]] bool is_inverse() const override {
    const auto& levels = hierarchy_.levels;
    return hierarchy_.coarse_inverse.size() > 0 && levels.size() == (levels[0].gathers ? 2 : 1);
  }

 private:
  struct Work {
    MultiVector<Exec> vectors;
    std::vector<ChebyshevStep> steps;
    Halo<Exec> halo;
    Halo<Exec> coarse_halo;

    [[nodiscard]] double* b() const { return vectors.data(); }
  };

  [[nodiscard]] Columns<double> vectors_of(std::size_t l, int woven) const {
    return woven == 1 ? work_[l].vectors : woven_[l];
  }

  /// Makes room for woven vectors, of which `count` will be set.
  void weave(const Exec& exec, int count) const {
    for (std::size_t l = woven_.size(); l < work_.size(); ++l)
      woven_.push_back(allocate<double>(exec, "sheaf::Multigrid::work",
                                        work_[l].vectors.extent(0) * woven_vectors, 3));
    if (count < woven_vectors) fill(exec, Vector<Exec>(woven_[0].data(), woven_[0].extent(0)), 0);
  }

  /// The vector that is within the cycle is one of `woven`.
  void scale(const Exec& exec, const double* x, double* y, bool transposed, int woven) const {
    const int x_step = transposed ? woven : 1;
    const int y_step = transposed ? 1 : woven;
    static const std::string label = "sheaf::Multigrid::scale";
    const CompactMatrix<Exec>& a = hierarchy_.levels[0].a;
    const Range<Exec> nodes(exec, 0, a.graph.rows());
    const double* blocks = hierarchy_.scaling.data();
    if (a.height == 1)
      Kokkos::parallel_for(label, nodes, ApplyScaling<1>{blocks, x, y, transposed, x_step, y_step});
    if (a.height == 2)
      Kokkos::parallel_for(label, nodes, ApplyScaling<2>{blocks, x, y, transposed, x_step, y_step});
    if (a.height == 3)
      Kokkos::parallel_for(label, nodes, ApplyScaling<3>{blocks, x, y, transposed, x_step, y_step});
  }

  /// Hands the whole right-hand side to the next level, and takes back this rank's part.
  double* gather(const Exec& exec, std::size_t l, const double* b, double* x) const {
    const Level<Exec>& level = hierarchy_.levels[l];
    const Ghosts& nodes = level.nodes;
    const int width = level.a.width;
    std::vector<double>& own = gathered_[0];
    std::vector<double>& all = gathered_[1];
    own.resize(level.unknowns());
    all.resize(nodes.total() * width);
    Kokkos::deep_copy(exec, as_view(std::span(own)), Vector<Exec, const double>(b, own.size()));
    exec.fence();
    gather_items(nodes.communicator(), own.data(), all.data(), nodes.starts(),
                 width * sizeof(double), every_rank);
    Kokkos::deep_copy(exec, Vector<Exec>(work_[l + 1].b(), all.size()), as_view(std::span(all)));
    exec.fence();
    Kokkos::deep_copy(exec, Vector<Exec>(x, own.size()),
                      Vector<Exec>(cycle(exec, l + 1, 1) + nodes.first() * width, own.size()));
    return x;
  }

  /// Approximates the solution for level l's right-hand side, and returns where it is. Each step
  /// is one kernel, which writes the new iterate over the one before the current.
  double* cycle(const Exec& exec, std::size_t l, int woven) const {
    static const std::string label = "sheaf::Multigrid::coarse_solve";
    const Level<Exec>& level = hierarchy_.levels[l];
    const std::vector<ChebyshevStep>& steps = work_[l].steps;
    const Columns<double> vectors = vectors_of(l, woven);
    double* b = vectors[0];
    double* x = vectors[1];
    double* other = vectors[2];
    if (level.gathers) return gather(exec, l, b, x);
    const bool last = l + 1 == work_.size();
    if (last && hierarchy_.coarse_inverse.size() > 0) {
      for (int c = 0; c < woven; ++c) {
        Kokkos::parallel_for(
            label, Teams<Exec>(exec, level.unknowns(), 1, is_host<Exec> ? 1 : 32),
            DenseProduct<Exec>{hierarchy_.coarse_inverse.data(), b + c, x + c, woven});
      }
      return x;
    }

    const auto product = woven == 1 ? block_product<Exec> : block_product_woven<Exec>;
    const auto current = [&](double* values) {
      work_[l].halo.fill(exec, values);
      return values;
    };
    // From zero, the first iterate is a multiple of b and need not be stored.
    const double first = steps[0].gain;
    product(exec, level.a, current(b), x,
            {-steps[1].gain * first, (1 + steps[1].momentum) * first + steps[1].gain});
    for (std::size_t s = 2; s < steps.size(); ++s, std::swap(x, other)) {
      const auto [momentum, gain] = steps[s];
      product(exec, level.a, current(x), other,
              {-gain, 1 + momentum, s == 2 ? 0 : -momentum, s == 2 ? gain - momentum * first : gain,
               b});
    }
    if (!last) {
      product(exec, level.a, current(x), other, {-1, 0, 0, 1, b});
      product(exec, level.restrict, current(other), vectors_of(l + 1, woven)[0], {});
      double* correction = cycle(exec, l + 1, woven);
      work_[l].coarse_halo.fill(exec, correction);
      product(exec, level.prolong, correction, x, {1, 0, 1});
    }
    for (const auto& [momentum, gain] : steps) {
      product(exec, level.a, current(x), other, {-gain, 1 + momentum, -momentum, gain, b});
      std::swap(x, other);
    }
    return x;
  }

  Hierarchy<Exec> hierarchy_;
  std::vector<Work> work_;
  mutable std::vector<MultiVector<Exec>> woven_;
  mutable std::array<std::vector<double>, 2> gathered_;  ///< For the one level that gathers.
};

template <class Exec>
Multigrid<Exec> make_multigrid(const Exec& exec, const CsrMatrix<Exec>& a, const Ghosts& nodes,
                               const NearNullSpace<Exec>& near_null_space,
                               const CycleOptions& options, Aggregates<Exec>* kept) {
  const Hierarchy<Exec> hierarchy = build_hierarchy(exec, a, nodes, near_null_space, options, kept);
  Multigrid<Exec> result{std::make_shared<VCycle<Exec>>(exec, hierarchy), {}};
  for (const Level<Exec>& level : hierarchy.levels) {
    if (level.gathers) continue;
    result.levels.push_back({level.nodes.total() * level.a.height,
                             reduced(level.nodes.communicator(), Reduce::sum,
                                     static_cast<std::int64_t>(level.a.values.size()))});
  }
  return result;
}

template Multigrid<Instance> make_multigrid(const Instance&, const CsrMatrix<Instance>&,
                                            const Ghosts&, const NearNullSpace<Instance>&,
                                            const CycleOptions&, Aggregates<Instance>*);

}  // namespace detail

template <class Exec>
Multigrid<Exec> make_multigrid(const Exec& exec, const CsrMatrix<Exec>& a,
                               const NearNullSpace<Exec>& near_null_space) {
  const detail::Ghosts nodes(a.rows() / std::max(1, near_null_space.block_size));
  return detail::make_multigrid(exec, a, nodes, near_null_space);
}

using detail::Instance;
template Multigrid<Instance> make_multigrid(const Instance&, const CsrMatrix<Instance>&,
                                            const NearNullSpace<Instance>&);

}  // namespace sheaf
