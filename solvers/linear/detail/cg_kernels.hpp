#pragma once

// The vector kernels of CG. With the product, an iteration is three launches and moves ten vectors:
//
//   q = A p, p·q                               (the operator)
//   alpha = rho / p·q, r -= alpha q, r·r, r·z  (UpdateResidual)
//   x += alpha p, beta = r·z / rho, p = z + beta p  (Step)
//
// Every part works out the scalars for itself, and part 0 records them. No kernel writes a field
// that other parts of the same kernel read.

#include <cstdint>

#include "sheaf/kernels/detail/parts.hpp"
#include "sheaf/solvers/linear/options.hpp"

namespace sheaf::detail {

/// The most iterations between two looks from the host.
inline constexpr int cg_history_length = 128;

struct CgIteration {
  double alpha;
  double rho;  ///< r·z before it.
  double rr;   ///< r·r after it.
};

/// The scalars of one right-hand side. r, p and q are multiplied by `scale`, a power of two that
/// brings b near 1, so that their squares neither overflow nor vanish.
struct CgScalars {
  double scale = 1;
  double target = 0;  ///< For r·r.
  int max_iterations = 0;
  bool guarding = false;  ///< r·r has the guard's weights.
  bool moves_x = true;    ///< Otherwise only the coefficients are wanted.

  // Written by Step.
  bool active = false;
  int iterations = 0;
  double rho = 0;

  // Written by UpdateResidual.
  bool stepping = false;
  double alpha = 0;
  double previous_rho = 0;

  SolveStatus failure = SolveStatus::converged;
  CgIteration history[cg_history_length] = {};  ///< By iteration modulo its length.
};

struct CgVectors {
  std::int64_t rows;
  Columns<double> x;
  Columns<double> r;
  Columns<double> p;
  Columns<double> q;
  const double* weights;  ///< Of a diagonal preconditioner, or null.
  const double* norm;     ///< The weights of the rows in r·r, or null.
  const double* guard;    ///< Those of the guard, or null.
  CgScalars* scalars;
};

struct CgSums {
  PartialSums pq;
  PartialSums rr;
  PartialSums rz;
};

/// Sets each r[i] to value(i), and this part's shares of r·r and r·z.
template <class Part, class Value>
KOKKOS_FUNCTION void set_residual(const Part& part, const CgVectors& v, const CgSums& sums, int c,
                                  const double* norm, const Value& value) {
  double* r = v.r[c];
  const double* w = v.weights;
  SumPair sum;
  if (norm != nullptr) {
    sum = part.sum_rows(v.rows, [=](std::int64_t i, double& rr, double& rz) {
      const double ri = value(i);
      r[i] = ri;
      rr += (norm[i] * ri) * (norm[i] * ri);
      rz += ri * (w == nullptr ? 1 : w[i]) * ri;
    });
  } else if (w == nullptr) {
    sum = part.sum_rows(v.rows, [=](std::int64_t i, double& rr, double&) {
      const double ri = value(i);
      r[i] = ri;
      rr += ri * ri;
    });
    sum.second = sum.first;
  } else {
    sum = part.sum_rows(v.rows, [=](std::int64_t i, double& rr, double& rz) {
      const double ri = value(i);
      rz += ri * w[i] * ri;
      r[i] = ri;
      rr += ri * ri;
    });
  }
  if (part.leads()) {
    sums.rr(part.index, c) = sum.first;
    sums.rz(part.index, c) = sum.second;
  }
}

/// r = (b - q) * scale, where q = A x.
struct TrueResidual {
  CgVectors v;
  CgSums sums;
  Columns<const double> b;

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    for (int c = 0; c < v.r.count; ++c) {
      const double* bc = b[c];
      const double* q = v.q[c];
      const double scale = v.scalars[c].scale;
      set_residual(part, v, sums, c, v.norm,
                   [=](std::int64_t i) { return (bc[i] - q[i]) * scale; });
    }
  }
};

struct UpdateResidual {
  CgVectors v;
  CgSums sums;

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    for (int c = 0; c < v.r.count; ++c) {
      CgScalars& s = v.scalars[c];
      const bool active = s.active;
      const double rho = s.rho;
      const bool guarding = s.guarding;
      const double pq = part.totals(sums.pq, {}, c).first;
      const double alpha = rho / pq;
      const bool finite = Kokkos::isfinite(pq) && Kokkos::isfinite(rho);
      const bool stepping = active && finite && pq > 0 && rho > 0;
      if (part.index == 0 && part.leads()) {
        s.stepping = stepping;
        s.alpha = alpha;
        s.previous_rho = rho;
        if (active && !stepping) {
          // Products that underflow say nothing about the matrix.
          const bool in_range = finite && Kokkos::abs(rho) > 1e-300;
          s.failure = in_range ? SolveStatus::not_positive_definite : SolveStatus::overflow;
        }
      }
      if (!stepping) continue;
      const double* r = v.r[c];
      const double* q = v.q[c];
      const double* norm = guarding ? v.guard : v.norm;
      set_residual(part, v, sums, c, norm, [=](std::int64_t i) { return r[i] - alpha * q[i]; });
    }
  }
};

/// Advance moves x and decides whether to go on. Turn finds the next direction, from `z` times
/// the weights.
template <bool Advance, bool Turn>
struct Step {
  CgVectors v;
  CgSums sums;
  Columns<double> z;

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    for (int c = 0; c < v.r.count; ++c) {
      CgScalars& s = v.scalars[c];
      const bool stepping = s.stepping;
      // All are read before any is used or stored: on a GPU, each further wait costs a small
      // system a few percent.
      const double step = s.alpha;
      const double scale = s.scale;
      const bool moves_x = s.moves_x;
      const double previous_rho = s.previous_rho;
      const SumPair total = part.totals(sums.rr, sums.rz, c);
      if (part.index == 0 && part.leads())
        record(s, {step, previous_rho, total.first}, total.second);
      if (!stepping) continue;

      const double alpha = moves_x ? step / scale : 0;
      const double beta = total.second / previous_rho;
      double* x = v.x[c];
      double* p = v.p[c];
      const double* zc = z[c];
      const double* w = v.weights;
      const auto update = [=](std::int64_t i, double zi) {
        const double pi = p[i];
        if (Advance) x[i] += alpha * pi;
        if (Turn) p[i] = zi + beta * pi;
      };
      if (Turn && w != nullptr) {
        part.for_rows(v.rows, [=](std::int64_t i) { update(i, w[i] * zc[i]); });
      } else {
        part.for_rows(v.rows, [=](std::int64_t i) { update(i, Turn ? zc[i] : 0); });
      }
    }
  }

  KOKKOS_FUNCTION static void record(CgScalars& s, const CgIteration& done, double rz) {
    if (Turn) s.rho = rz;
    if (!Advance) return;
    if (s.stepping) s.history[++s.iterations % cg_history_length] = done;
    s.active = s.stepping && !(done.rr <= s.target) && s.iterations < s.max_iterations;
  }
};

}  // namespace sheaf::detail
