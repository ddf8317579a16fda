#include "sheaf/solvers/linear/detail/system_facts.hpp"

#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/ordering.hpp"

namespace sheaf::detail {

/// A rank's whole rows, as a source.
template <class Exec, class Matrix>
struct WholeRows {
  Matrix own;
  CsrMatrix<Exec> coupled;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return own.rows(); }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t row, Visit&& visit) const {
    own.for_each_in_row(row, visit);
    if (coupled.rows() > 0) coupled.for_each_in_row(row, visit);
  }
};

template <class Exec>
CsrMatrix<Exec> as_csr(const Exec& exec, const RankRows<Exec>& rows, bool whole) {
  const CsrMatrix<Exec> coupled = whole ? rows.coupling.entries : CsrMatrix<Exec>();
  if (const auto* band = std::get_if<BandMatrix<Exec>>(&rows.own))
    return to_csr(exec, WholeRows<Exec, BandMatrix<Exec>>{*band, coupled});
  const auto& own = std::get<CsrMatrix<Exec>>(rows.own);
  if (coupled.rows() == 0) return own;
  return to_csr(exec, WholeRows<Exec, CsrMatrix<Exec>>{own, coupled});
}

template <class Exec>
std::int64_t half_bandwidth_of(const Exec& exec, const CsrMatrix<Exec>& a) {
  std::int64_t width = 0;
  Kokkos::parallel_reduce(
      "sheaf::traits_of::band", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& most) {
        const int end = a.row_offsets(i + 1);
        if (end > a.row_offsets(i)) most = Kokkos::max(most, a.columns(end - 1) - i);
      },
      Kokkos::Max<std::int64_t>(width));
  return std::max<std::int64_t>(width, 0);
}

template <class Exec>
SystemTraits traits_of(const Exec& exec, const RankRows<Exec>& rows) {
  const Communicator& comm = rows.communicator();
  SystemTraits traits{space_of<Exec>, comm};
  traits.block = rows.coupling.width;
  traits.rows = static_cast<double>(rows.coupling.nodes.total() * traits.block);
  traits.symmetric = rows.symmetric;
  Vector<Exec> diagonal;
  if (const auto* band = std::get_if<BandMatrix<Exec>>(&rows.own)) {
    traits.product_bytes = 8 * static_cast<double>(band->rows()) * band->diagonals();
    traits.half_bandwidth = band->half_bandwidth();
    diagonal = diagonal_of(exec, *band);
  } else {
    const auto& own = std::get<CsrMatrix<Exec>>(rows.own);
    traits.product_bytes = 12 * static_cast<double>(own.values.size());
    traits.half_bandwidth = half_bandwidth_of(exec, own);
    diagonal = diagonal_of(exec, own);
  }
  const auto coupled = static_cast<double>(rows.coupling.entries.values.size());
  std::array<double, 3> sums{traits.product_bytes + 12 * coupled};
  Kokkos::parallel_reduce(
      "sheaf::traits_of::diagonal", Range<Exec>(exec, 0, rows.count()),
      KOKKOS_LAMBDA(std::int64_t i, double& negative, double& zero) {
        negative += diagonal(i) < 0 ? 1 : 0;
        zero += diagonal(i) == 0 ? 1 : 0;
      },
      sums[1], sums[2]);
  reduce_all(comm, Reduce::sum, sums);
  traits.nonzeros = rows.nonzeros;
  traits.product_bytes = sums[0];
  traits.full_diagonal = sums[2] == 0;
  traits.maybe_definite = rows.symmetric && traits.full_diagonal && sums[1] == 0;
  traits.half_bandwidth = reduced(comm, Reduce::max, traits.half_bandwidth);
  return traits;
}

template <class Exec>
Triplets entries_of(const Exec& exec, const RankRows<Exec>& rows, bool lower) {
  const CsrMatrix<Host> a = on_host(exec, as_csr(exec, rows, true));
  const std::int64_t first = rows.first();
  const std::int64_t count = rows.count();
  const int width = rows.coupling.width;
  const auto for_each_in_row = [&](std::int64_t i, const auto& visit) {
    a.for_each_in_row(i, [&](std::int64_t place, double value) {
      const std::int64_t j = place < count
                                 ? first + place
                                 : rows.coupling.nodes.id_at(place / width) * width + place % width;
      if (!lower || j <= first + i) visit(j, value);
    });
  };
  const auto starts = zeros<int>(Host{}, "sheaf::entries_of::starts", count + 1);
  Kokkos::parallel_for("sheaf::entries_of::count", Range<Host>(0, count), [&](std::int64_t i) {
    for_each_in_row(i, [&](std::int64_t, double) { ++starts(i); });
  });
  const std::size_t total = counts_to_offsets(Host{}, starts);
  Triplets entries{std::vector<int>(total), std::vector<int>(total), std::vector<double>(total)};
  Kokkos::parallel_for("sheaf::entries_of::fill", Range<Host>(0, count), [&](std::int64_t i) {
    int k = starts(i);
    for_each_in_row(i, [&](std::int64_t j, double value) {
      entries.rows[k] = static_cast<int>(first + i + 1);
      entries.columns[k] = static_cast<int>(j + 1);
      entries.values[k++] = value;
    });
  });
  return entries;
}

template <class Exec>
double front_width(const Exec& exec, const RankRows<Exec>& rows) {
  const auto* band = std::get_if<BandMatrix<Exec>>(&rows.own);
  std::int64_t width = band != nullptr ? band->half_bandwidth() : 0;
  if (band == nullptr) {
    const CsrMatrix<Host> a = on_host(exec, std::get<CsrMatrix<Exec>>(rows.own));
    width = typical_front({a.row_offsets.data(), a.row_offsets.size()},
                          {a.columns.data(), a.columns.size()}, rows.coupling.width);
  }
  return static_cast<double>(reduced(rows.communicator(), Reduce::max, width));
}

template CsrMatrix<Instance> as_csr(const Instance&, const RankRows<Instance>&, bool);
template SystemTraits traits_of(const Instance&, const RankRows<Instance>&);
template Triplets entries_of(const Instance&, const RankRows<Instance>&, bool);
template double front_width(const Instance&, const RankRows<Instance>&);

}  // namespace sheaf::detail
