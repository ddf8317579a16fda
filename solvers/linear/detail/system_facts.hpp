#pragma once

// What the host learns of a rank's rows, to choose a method and to factor them.

#include <variant>

#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/kernels/sparse/detail/mumps.hpp"
#include "sheaf/solvers/linear/detail/coupling.hpp"
#include "sheaf/solvers/linear/detail/system_traits.hpp"

namespace sheaf::detail {

template <class Exec>
using AnyMatrix = std::variant<BandMatrix<Exec>, CsrMatrix<Exec>>;

template <class Exec>
struct RankRows {
  AnyMatrix<Exec> own;
  Coupling<Exec> coupling;
  double nonzeros = 0;  ///< On all ranks.
  bool symmetric = true;

  [[nodiscard]] const Communicator& communicator() const { return coupling.nodes.communicator(); }
  [[nodiscard]] std::int64_t first() const { return coupling.nodes.first() * coupling.width; }
  [[nodiscard]] std::int64_t count() const { return coupling.nodes.own() * coupling.width; }
};

/// The own block, or with `whole` the entries on other ranks too. Shares what it can.
template <class Exec>
CsrMatrix<Exec> as_csr(const Exec& exec, const RankRows<Exec>& rows, bool whole);

template <class Exec>
std::shared_ptr<Operator<Exec>> make_operator(const Exec& exec, const RankRows<Exec>& rows) {
  return std::visit([&](const auto& own) { return make_operator(exec, own, rows.coupling); },
                    rows.own);
}

template <class Exec>
SystemTraits traits_of(const Exec& exec, const RankRows<Exec>& rows);

/// With `lower`, those on and below the diagonal.
template <class Exec>
Triplets entries_of(const Exec& exec, const RankRows<Exec>& rows, bool lower);

/// For least_factor.
template <class Exec>
double front_width(const Exec& exec, const RankRows<Exec>& rows);

}  // namespace sheaf::detail
