#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/fem/detail/constrained_system.hpp"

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
  /// On regular meshes many entries cancel to rounding: half of them on a box of tetrahedra.
  double negligible;
  double share;  ///< As in FreeCouplings::of_other; 0 keeps the entry.

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return own_rows; }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t i, Visit&& visit) const {
    const double own = root(i);
    if (share != 0 && own < 0) {
      if (wanted == Entries::free) visit(i, share * own * own);
      return;
    }
    const int last = a.row_offsets(i + 1) - 1;
    if (wanted == Entries::across && (last < 0 || a.columns(last) < own_rows)) return;
    a.for_each_in_row(i, [&](std::int64_t j, double value) {
      const bool both_free = own > 0 && root(j) > 0;
      const bool kept = i == j || (both_free && Kokkos::abs(value) > negligible * own * root(j));
      if (wanted == Entries::fixed ? !both_free
                                   : kept && (j < own_rows) == (wanted == Entries::free))
        visit(j, value);
    });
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
NearNullSpace<Exec> rigid_modes(const Exec& exec, const Vector<Exec, const double>& points,
                                std::int64_t nodes, const std::array<double, 3>& origin,
                                int components) {
  const int n = components;
  const Kokkos::Array<double, 3> about{origin[0], origin[1], origin[2]};
  const auto modes = zeros<double>(exec, "sheaf::Fem::rigid_modes", nodes * n, n * (n + 1) / 2);
  Kokkos::parallel_for(
      "sheaf::Fem::rigid_modes", Range<Exec>(exec, 0, nodes), KOKKOS_LAMBDA(std::int64_t i) {
        for (int c = 0; c < n; ++c) modes(i * n + c, c) = 1;
        for (int c = 0; c < modes.extent_int(1) - n; ++c) {
          const int d = (c + 1) % n;
          modes(i * n + c, n + c) = about[d] - points(3 * i + d);
          modes(i * n + d, n + c) = points(3 * i + c) - about[c];
        }
      });
  return {n, modes};
}

template <class Exec>
FreeCouplings<Exec>::FreeCouplings(const Exec& exec, const CsrMatrix<Exec>& stiffness,
                                   const Ghosts& nodes, const Vector<Exec, int>& fixed)
    : exec_(exec),
      nodes_(nodes),
      width_(static_cast<int>(stiffness.rows() / (nodes.own() + nodes.count()))),
      roots_(signed_roots(exec, stiffness, fixed)) {
  halo = Halo<Exec>(exec, nodes, width_);
  halo.fill(exec, roots_.data());
}

template <class Exec>
RankRows<Exec> FreeCouplings<Exec>::rows(const CsrMatrix<Exec>& a, double negligible,
                                         double share) const {
  const auto take = [&](Entries wanted) {
    return to_csr(exec_,
                  MatrixPart<Exec>{a, roots_, nodes_.own() * width_, wanted, negligible, share});
  };
  const CsrMatrix<Exec> own = take(Entries::free);
  const CsrMatrix<Exec> across = nodes_.alone() ? CsrMatrix<Exec>() : take(Entries::across);
  exec_.fence();
  return {own,
          {nodes_, width_, across},
          reduced(nodes_.communicator(), Reduce::sum,
                  static_cast<double>(own.values.size() + across.values.size()))};
}

template <class Exec>
CsrMatrix<Exec> FreeCouplings<Exec>::rest(const CsrMatrix<Exec>& a) const {
  return to_csr(exec_, MatrixPart<Exec>{a, roots_, nodes_.own() * width_, Entries::fixed, 0, 0});
}

template NearNullSpace<Instance> rigid_modes(const Instance&, const Vector<Instance, const double>&,
                                             std::int64_t, const std::array<double, 3>&, int);
template class FreeCouplings<Instance>;

}  // namespace sheaf::detail
