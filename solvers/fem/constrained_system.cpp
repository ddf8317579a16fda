#include "sheaf/solvers/fem/detail/constrained_system.hpp"

#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/norms.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"
#include "sheaf/solvers/linear/detail/storage.hpp"

namespace sheaf::detail {

enum class Entries {
  free,    ///< Between the rank's own free unknowns, and the whole diagonal.
  across,  ///< From those to the free unknowns of other ranks.
  fixed,   ///< In the row or column of a fixed unknown.
};

/// Some entries of a rank's own rows, as a source.
template <class Exec>
struct MatrixPart {
  CsrMatrix<Exec> a;
  Vector<Exec> root;  ///< Of the diagonal; negative where the unknown is fixed.
  std::int64_t own_rows;
  Entries wanted;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return own_rows; }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t i, Visit&& visit) const {
    if (wanted == Entries::across && a.columns(a.row_offsets(i + 1) - 1) < own_rows) return;
    const double own = root(i);
    a.for_each_in_row(i, [&](std::int64_t j, double value) {
      const bool both_free = own > 0 && root(j) > 0;
      // On regular meshes many entries cancel to rounding: half of them on a box of tetrahedra.
      const bool kept = i == j || (both_free && Kokkos::abs(value) > 4e-16 * own * root(j));
      if (wanted == Entries::fixed ? !both_free
                                   : kept && (j < own_rows) == (wanted == Entries::free))
        visit(j, value);
    });
  }
};

struct SetAt {
  double* target;
  const int* places;
  const double* values;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const { target[places[k]] = values[k]; }
};

/// The residual of the free rows, with each neighbour's displacement measured from the row's own
/// node. A translation strains nothing, but the rounding of the stiffness would turn it into
/// forces.
template <class Exec, class Matrix>
struct RelativeResidual {
  Matrix free;
  CsrMatrix<Exec> coupling;
  CsrMatrix<Exec> across;
  const double* load;
  const double* change;
  const double* lift;
  int components;
  double* residual;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    double sum = 0;
    const auto add = [&](std::int64_t j, double value) {
      const std::int64_t own = i - i % components + j % components;
      sum += value * ((change[j] + lift[j]) - (change[own] + lift[own]));
    };
    free.for_each_in_row(i, add);
    coupling.for_each_in_row(i, add);
    if (across.rows() > 0) across.for_each_in_row(i, add);
    residual[i] = load[i] - sum;
  }
};

template <class Exec>
Vector<Exec> signed_roots(const Exec& exec, const CsrMatrix<Exec>& a,
                          const Vector<Exec, int>& fixed) {
  const auto root = allocate<double>(exec, "sheaf::Fem::roots", a.rows());
  Kokkos::parallel_for(
      "sheaf::Fem::roots", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i) { root(i) = Kokkos::sqrt(Kokkos::abs(diagonal_entry(a, i))); });
  Kokkos::parallel_for(
      "sheaf::Fem::mark_fixed", Range<Exec>(exec, 0, fixed.size()),
      KOKKOS_LAMBDA(std::int64_t k) { root(fixed(k)) *= -1; });
  return root;
}

template <class Exec>
Structure structure_on(const Exec& exec, const CsrMatrix<Exec>& a) {
  const auto occupied = zeros<std::uint8_t>(exec, "sheaf::Fem::occupied", a.rows());
  Kokkos::parallel_for(
      "sheaf::Fem::occupied", Range<Exec>(exec, 0, a.rows()), KOKKOS_LAMBDA(std::int64_t i) {
        for (int k = a.row_offsets(i); k < a.row_offsets(i + 1); ++k) {
          if (a.columns(k) > i) set_flag(occupied(a.columns(k) - i));
        }
      });
  return structure_from(download(exec, occupied), static_cast<double>(a.values.size()));
}

/// The translations and rotations.
template <class Exec>
MultiVector<Exec> rigid_modes(const Exec& exec, const Vector<Exec, const double>& points,
                              std::int64_t nodes, const std::array<double, 3>& about, int n) {
  const Kokkos::Array<double, 3> origin{about[0], about[1], about[2]};
  const auto modes = zeros<double>(exec, "sheaf::Fem::rigid_modes", nodes * n, n * (n + 1) / 2);
  Kokkos::parallel_for(
      "sheaf::Fem::rigid_modes", Range<Exec>(exec, 0, nodes), KOKKOS_LAMBDA(std::int64_t i) {
        for (int c = 0; c < n; ++c) modes(i * n + c, c) = 1;
        for (int c = 0; c < modes.extent_int(1) - n; ++c) {
          const int d = (c + 1) % n;
          modes(i * n + c, n + c) = origin[d] - points(3 * i + d);
          modes(i * n + d, n + c) = points(3 * i + c) - origin[c];
        }
      });
  return modes;
}

template <class Exec>
void subtract_product(const Exec& exec, const CsrMatrix<Exec>& a, const Vector<Exec>& x,
                      double weight, const Vector<Exec>& y) {
  Kokkos::parallel_for(
      "sheaf::Fem::subtract_product", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i) {
        double sum = 0;
        a.for_each_in_row(i, [&](std::int64_t j, double value) { sum += value * x(j); });
        y(i) -= weight * sum;
      });
}

template <class Exec>
ConstrainedSystem<Exec>::ConstrainedSystem(const Exec& exec, const CsrMatrix<Exec>& a,
                                           const Ghosts& nodes, const std::vector<int>& fixed,
                                           const FemOptions& options, FemResult& result)
    : exec_(exec),
      options_(options.solver),
      fixed_(upload(exec, "sheaf::Fem::fixed", fixed)),
      change_(zeros<double>(exec, "sheaf::Fem::change", a.rows())),
      reactions_(zeros<double>(exec, "sheaf::Fem::reactions", fixed.size())) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::constrain");
  options_.strict = options_.strict || sets_rounding_allowance(options);
  const Vector<Exec> root = signed_roots(exec, a, fixed_);
  const Communicator& comm = nodes.communicator();
  across_ = {nodes, static_cast<int>(a.rows() / (nodes.own() + nodes.count())), {}};
  halo_ = Halo<Exec>(exec, nodes, across_.width);
  halo_.fill(exec, root.data());
  const std::int64_t own_rows = nodes.own() * across_.width;
  const auto take = [&](Entries wanted) {
    return to_csr(exec, MatrixPart<Exec>{a, root, own_rows, wanted});
  };
  coupling_ = take(Entries::fixed);
  if (!nodes.alone()) across_.entries = take(Entries::across);
  const CsrMatrix<Exec> free = take(Entries::free);
  const Structure structure = structure_on(exec, free);
  result.nonzeros =
      reduced(comm, Reduce::sum,
              static_cast<std::int64_t>(free.values.size() + across_.entries.values.size()));
  nonzeros_ = static_cast<double>(result.nonzeros);
  result.half_bandwidth = reduced(comm, Reduce::max, structure.half_bandwidth);
  result.storage = (may_coarsen(options_) || options_.method == Method::direct ||
                    options_.method == Method::factor) &&
                           options.storage == Storage::automatic
                       ? Storage::csr
                       : choose_storage(space_of<Exec>, options.storage, free.rows(), structure);
  if (result.storage == Storage::csr) {
    free_ = free;
    return;
  }
  require_memory(space_of<Exec>,
                 solve_bytes(space_of<Exec>, result.storage, options_, free.rows(), structure, 1),
                 "a band of " + std::to_string(structure.diagonals) + " diagonals", comm);
  free_ = to_band(exec, free, structure.offsets,
                  result.storage == Storage::half_band ? BandLayout::half : BandLayout::full);
}

template <class Exec>
void ConstrainedSystem<Exec>::prepare(const Vector<Exec, const double>& points,
                                      const std::array<double, 3>& origin,
                                      SystemHints<Exec> hints) {
  const int components = across_.width;
  hints.definite = true;
  if (components > 1 && (may_coarsen(options_) || options_.method == Method::automatic)) {
    hints.near_null_space = {components,
                             rigid_modes(exec_, points, across_.nodes.own(), origin, components)};
  }
  solver_.emplace(exec_, RankRows<Exec>{free_, across_, nonzeros_}, options_, std::move(hints));
  lift_ = zeros<double>(exec_, "sheaf::Fem::lift", change_.size());
  rhs_ = allocate<double>(exec_, "sheaf::Fem::rhs", change_.size());
  exec_.fence();
}

template <class Exec>
void ConstrainedSystem<Exec>::find_reactions(const Vector<Exec>& load) {
  const Vector<Exec, int> fixed = fixed_;
  const Vector<Exec> change = change_;
  const Vector<Exec> lift = lift_;
  const Vector<Exec> reactions = reactions_;
  const CsrMatrix<Exec> coupling = coupling_;
  const Range<Exec> each_fixed(exec_, 0, fixed.size());
  halo_.fill(exec_, change.data());
  Kokkos::parallel_for(
      "sheaf::Fem::clear_fixed", each_fixed,
      KOKKOS_LAMBDA(std::int64_t k) { change(fixed(k)) = 0; });
  Kokkos::parallel_for(
      "sheaf::Fem::reactions", each_fixed, KOKKOS_LAMBDA(std::int64_t k) {
        if (fixed(k) >= coupling.rows()) return;
        double sum = -load(fixed(k));
        coupling.for_each_in_row(
            fixed(k), [&](std::int64_t j, double value) { sum += value * (change(j) + lift(j)); });
        reactions(k) = sum;
      });
}

/// The loads and the reactions. In elasticity the loads stand alone, since a large force along a
/// beam says nothing of a small one across it.
template <class Exec>
ActingForces<Exec> ConstrainedSystem<Exec>::acting_forces(const Vector<Exec>& load) {
  const Norms<Exec> norms{exec_, across_.nodes.communicator(), coupling_.rows()};
  if (norms.largest(Weighted{lift_.data()}) == 0) return {};
  const auto forces = allocate<double>(exec_, "sheaf::Fem::forces", load.size());
  const auto at_fixed = [exec = exec_, forces, fixed = fixed_](const Vector<Exec>& values) {
    Kokkos::parallel_for("sheaf::Fem::forces", Range<Exec>(exec, 0, fixed.size()),
                         SetAt{forces.data(), fixed.data(), values.data()});
  };
  Kokkos::deep_copy(exec_, forces, load);
  fill(exec_, reactions_, 0);
  at_fixed(reactions_);
  const bool loads_alone = across_.width > 1 && norms.largest(Weighted{forces.data()}) > 0;
  return [this, load, forces, at_fixed, loads_alone] {
    if (!loads_alone) {
      find_reactions(load);
      at_fixed(reactions_);
    }
    return Vector<Exec, const double>(forces);
  };
}

/// One step of iterative refinement, for a slender body that moves far more than it strains.
template <class Exec>
void ConstrainedSystem<Exec>::refine(const Vector<Exec>& load) {
  const Vector<Exec, int> fixed = fixed_;
  const Vector<Exec> change = change_;
  const Vector<Exec> rhs = rhs_;
  const std::int64_t own = coupling_.rows();
  const Range<Exec> rows(exec_, 0, own);
  const Range<Exec> each_fixed(exec_, 0, fixed.size());
  halo_.fill(exec_, change.data());
  std::visit(
      [&]<class Matrix>(const Matrix& free) {
        Kokkos::parallel_for(
            "sheaf::Fem::residual", rows,
            RelativeResidual<Exec, Matrix>{free, coupling_, across_.entries, load.data(),
                                           change.data(), lift_.data(), across_.width, rhs.data()});
      },
      free_);
  Kokkos::parallel_for(
      "sheaf::Fem::clear_fixed", each_fixed, KOKKOS_LAMBDA(std::int64_t k) { rhs(fixed(k)) = 0; });
  const auto correction = allocate<double>(exec_, "sheaf::Fem::correction", own);
  solver_->preconditioner()->apply(exec_, MultiVector<Exec>(rhs.data(), own, 1),
                                   MultiVector<Exec>(correction.data(), own, 1));
  Kokkos::parallel_for(
      "sheaf::Fem::refine", rows, KOKKOS_LAMBDA(std::int64_t i) { change(i) += correction(i); });
  exec_.fence();
}

template <class Exec>
CgResult ConstrainedSystem<Exec>::advance(const Vector<Exec>& load, const Vector<Exec>& targets,
                                          const Vector<Exec>& u, const Monitor& monitor,
                                          Solve kind) {
  const Vector<Exec, int> fixed = fixed_;
  const Vector<Exec> change = change_;
  const Range<Exec> each_fixed(exec_, 0, fixed.size());

  // The fixed unknowns' share of the change goes to the right-hand side.
  const Vector<Exec> lift = lift_;
  const Vector<Exec> rhs = rhs_;
  Kokkos::parallel_for(
      "sheaf::Fem::lift", each_fixed,
      KOKKOS_LAMBDA(std::int64_t k) { lift(fixed(k)) = targets(k) - u(fixed(k)); });
  // A transient that decays for long enough reaches numbers with too few digits to solve for.
  Kokkos::parallel_for(
      "sheaf::Fem::rhs", Range<Exec>(exec_, 0, u.size()),
      KOKKOS_LAMBDA(std::int64_t i) { rhs(i) = Kokkos::abs(load(i)) < 1e-270 ? 0 : load(i); });
  subtract_product(exec_, coupling_, lift, 1, rhs);
  Kokkos::parallel_for(
      "sheaf::Fem::clear_fixed", each_fixed, KOKKOS_LAMBDA(std::int64_t k) { rhs(fixed(k)) = 0; });

  const MultiVector<Exec> b(rhs.data(), coupling_.rows(), 1);
  CgResult result = solver_->solve(
      b, MultiVector<Exec>(change.data(), coupling_.rows(), 1), monitor, kind != Solve::step,
      kind == Solve::steady ? acting_forces(load) : ActingForces<Exec>());
  const bool limited_by_rounding =
      result.converged && result.relative_residual > options_.tolerance;
  const Method method = solver_->ran().method;
  const bool is_exact =
      method == Method::direct || (method == Method::cholesky && across_.nodes.alone());
  if (limited_by_rounding && across_.width > 1 && is_exact && result.error_estimate < 0.1) {
    refine(load);
  }
  find_reactions(load);
  Kokkos::parallel_for(
      "sheaf::Fem::advance", Range<Exec>(exec_, 0, u.size()),
      KOKKOS_LAMBDA(std::int64_t i) { u(i) += change(i); });
  Kokkos::parallel_for("sheaf::Fem::hold", each_fixed,
                       SetAt{u.data(), fixed.data(), targets.data()});
  exec_.fence();
  return result;
}

template <class Exec>
std::vector<double> ConstrainedSystem<Exec>::reactions() const {
  return download(exec_, reactions_);
}

template void subtract_product(const Instance&, const CsrMatrix<Instance>&, const Vector<Instance>&,
                               double, const Vector<Instance>&);
template class ConstrainedSystem<Instance>;

}  // namespace sheaf::detail
