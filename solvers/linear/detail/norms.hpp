#pragma once

// Norms over the rows of all ranks, of a term that is a device function of the row.

#include <cmath>

#include "sheaf/kernels/detail/space.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::detail {

template <class Term>
struct LargestTerm {
  Term term;

  KOKKOS_FUNCTION void operator()(std::int64_t i, double& most) const {
    const double value = term(i);
    most = Kokkos::isnan(value) ? HUGE_VAL : Kokkos::max(most, Kokkos::abs(value));
  }
};

template <class Term>
struct SquaredTerms {
  Term term;
  double unit;

  KOKKOS_FUNCTION void operator()(std::int64_t i, double& sum) const {
    const double value = term(i) / unit;
    sum += value * value;
  }
};

template <class Term>
struct SummedTerms {
  Term term;

  KOKKOS_FUNCTION void operator()(std::int64_t i, double& sum) const { sum += term(i); }
};

/// The entries of a vector, each times its weight if there are any.
struct Weighted {
  const double* values;
  const double* weights = nullptr;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const {
    return weights == nullptr ? values[i] : weights[i] * values[i];
  }
};

struct Difference {
  const double* a;
  const double* b;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const { return a[i] - b[i]; }
};

template <class Exec>
struct Norms {
  Exec exec;
  Communicator comm;
  std::int64_t rows;

  /// Infinite if a term is not a number.
  template <class Term>
  [[nodiscard]] double largest(const Term& term) const {
    double most = 0;
    Kokkos::parallel_reduce("sheaf::Norms::largest", Range<Exec>(exec, 0, rows),
                            LargestTerm<Term>{term}, Kokkos::Max<double>(most));
    return reduced(comm, Reduce::max, std::max(most, 0.0));
  }

  template <class Term>
  [[nodiscard]] double total(const Term& term) const {
    double sum = 0;
    Kokkos::parallel_reduce("sheaf::Norms::total", Range<Exec>(exec, 0, rows),
                            SummedTerms<Term>{term}, sum);
    return reduced(comm, Reduce::sum, sum);
  }

  /// No square overflows or vanishes.
  template <class Term>
  [[nodiscard]] double euclidean(const Term& term) const {
    const double unit = largest(term);
    if (unit == 0 || std::isinf(unit)) return unit;
    double sum = 0;
    Kokkos::parallel_reduce("sheaf::Norms::euclidean", Range<Exec>(exec, 0, rows),
                            SquaredTerms<Term>{term, unit}, sum);
    return unit * std::sqrt(reduced(comm, Reduce::sum, sum));
  }
};

}  // namespace sheaf::detail
