#pragma once

#include "sheaf/solvers/fem/detail/rheology.hpp"

namespace sheaf::detail {

/// The logarithmic strain of a Green's strain, and the way back for a stress and its tangent
/// (Miehe, Apel and Lambrecht, 2002). Its derivatives are divided differences of the eigenvalues.
class LogarithmicStrain {
 public:
  KOKKOS_FUNCTION explicit LogarithmicStrain(const Six& green) : axes_(Tensor::identity()) {
    Tensor t = as_tensor(green, 0.5);
    const double negligible = 1e-34 * t.squared_norm();
    for (int turn = 0; turn < 24; ++turn) {  // Jacobi's rotations
      const int i = turn % 3;
      const int j = (i + 1) % 3;
      if (!(t(i, j) * t(i, j) > negligible)) continue;
      const double theta = (t(j, j) - t(i, i)) / (2 * t(i, j));
      const double tangent =
          (theta < 0 ? -1 : 1) / (Kokkos::abs(theta) + Kokkos::sqrt(theta * theta + 1));
      Tensor rotation = Tensor::identity();
      rotation(i, i) = rotation(j, j) = 1 / Kokkos::sqrt(tangent * tangent + 1);
      rotation(j, i) = -(rotation(i, j) = tangent * rotation(i, i));
      t = rotation.transposed() * t * rotation;
      t(i, j) = t(j, i) = 0;
      axes_ = axes_ * rotation;
    }
    for (int i = 0; i < 3; ++i) values_[i] = t(i, i);
    for (int e = 0; e < 9; ++e) {
      const double square = 1 + 2 * values_[e % 3];
      const double x = 2 * (values_[e / 3] - values_[e % 3]) / square;
      slopes_.data[e] = (x == 0 ? 1 : Kokkos::log1p(x) / x) / square;
    }
  }

  [[nodiscard]] KOKKOS_FUNCTION Six value() const {
    Tensor logs;
    for (int i = 0; i < 3; ++i) logs(i, i) = principal(i);
    return as_six(from_axes(logs), 2);
  }

  /// Along its axes.
  [[nodiscard]] KOKKOS_FUNCTION double principal(int i) const {
    return Kokkos::log1p(2 * values_[i]) / 2;
  }

  /// Sets a stress and a tangent from those along its axes, where `shears` are the moduli against
  /// the strains across two of them.
  KOKKOS_FUNCTION void set_response(const Tensor& stress, const Tensor& normals,
                                    const Tensor& shears, Response& out) const {
    out.stress = as_six(from_axes(stress), 1);
    for (int b = 0; b < 6; ++b) {
      Six unit;
      unit.data[b] = 1;
      const Tensor strain = to_axes(as_tensor(unit, 0.5));
      Tensor change;
      for (int e = 0; e < 9; ++e) {
        change(e / 3, e / 3) += normals.data[e] * strain(e % 3, e % 3);
        if (e % 4 != 0) change.data[e] = shears.data[e] * strain.data[e];
      }
      const Six column = as_six(from_axes(change), 1);
      for (int a = 0; a < 6; ++a) out.tangent(a, b) = column.data[a];
    }
  }

  KOKKOS_FUNCTION void pull_back(bool with_tangent, Response& out) const {
    const Tensor stress = to_axes(as_tensor(out.stress, 1));
    out.stress = as_six(from_axes(weighted(stress)), 1);
    if (!with_tangent) return;
    double bends[27];
    for (int e = 0; e < 27; ++e) bends[e] = bend(e / 9, e / 3 % 3, e % 3);
    Small<6, 6> columns;
    for (int b = 0; b < 6; ++b) {
      Six unit;
      unit.data[b] = 1;
      const Tensor strain = to_axes(as_tensor(unit, 0.5));
      Tensor change =
          weighted(to_axes(as_tensor(out.tangent * as_six(from_axes(weighted(strain)), 2), 1)));
      for (int e = 0; e < 27; ++e) {
        const int i = e / 9;
        const int k = e / 3 % 3;
        const int j = e % 3;
        change(i, j) += bends[e] * (stress(i, k) * strain(k, j) + strain(i, k) * stress(k, j));
      }
      as_six(from_axes(change), 1).store(columns.data, b);
    }
    out.tangent = columns.transposed();
  }

 private:
  [[nodiscard]] KOKKOS_FUNCTION Tensor to_axes(const Tensor& t) const {
    return axes_.transposed() * t * axes_;
  }
  [[nodiscard]] KOKKOS_FUNCTION Tensor from_axes(const Tensor& t) const {
    return axes_ * t * axes_.transposed();
  }
  [[nodiscard]] KOKKOS_FUNCTION Tensor weighted(Tensor t) const {
    for (int e = 0; e < 9; ++e) t.data[e] *= slopes_.data[e];
    return t;
  }

  /// The second divided difference, over a pair of values that are far enough apart.
  [[nodiscard]] KOKKOS_FUNCTION double bend(int i, int k, int j) const {
    const double square = 1 + 2 * (values_[i] + values_[j] + values_[k]) / 3;
    const double outer = values_[i] - values_[j];
    const double inner = values_[i] - values_[k];
    if (Kokkos::abs(outer) > 1e-5 * square) return (slopes_(i, k) - slopes_(k, j)) / outer;
    if (Kokkos::abs(inner) > 1e-5 * square) return (slopes_(i, j) - slopes_(j, k)) / inner;
    return -1 / (square * square);
  }

  Tensor axes_;  ///< By columns.
  double values_[3];
  Tensor slopes_;
};

}  // namespace sheaf::detail
