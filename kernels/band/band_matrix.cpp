#include "sheaf/kernels/band_matrix.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "sheaf/kernels/band/detail/single_band.hpp"
#include "sheaf/kernels/detail/allocate.hpp"

namespace sheaf {
namespace {

/// Diagonals start on 256-byte boundaries, an odd number of them apart, so that the same row of
/// successive diagonals falls in different cache sets.
std::int64_t padded(std::int64_t rows) { return (detail::ceil_div(rows, 32) | 1) * 32; }

}  // namespace

template <class Exec>
BandMatrix<Exec>::BandMatrix(const Exec& exec, std::int64_t rows,
                             std::span<const std::int64_t> offsets, BandLayout layout)
    : rows_(rows), stride_(padded(rows)), layout_(layout) {
  if (std::adjacent_find(offsets.begin(), offsets.end(), std::greater_equal<>()) != offsets.end() ||
      !std::binary_search(offsets.begin(), offsets.end(), 0)) {
    throw std::invalid_argument("BandMatrix: the offsets must ascend and include 0");
  }
  if (layout == BandLayout::half && offsets.front() < 0) {
    throw std::invalid_argument("BandMatrix: the half layout has no negative offsets, such as " +
                                std::to_string(offsets.front()));
  }
  half_bandwidth_ = std::max(offsets.back(), -offsets.front());
  if (half_bandwidth_ >= rows) {
    throw std::invalid_argument("BandMatrix: offset " + std::to_string(half_bandwidth_) +
                                " lies outside a matrix of " + std::to_string(rows) + " rows");
  }
  offsets_ = detail::upload(exec, "sheaf::BandMatrix::offsets", offsets);
  values_ = detail::zeros<double>(exec, "sheaf::BandMatrix::values", stride_ * offsets.size());
}

template class BandMatrix<detail::Instance>;

namespace detail {

template <class Exec>
struct RoundBand {
  BandMatrix<Exec> from;
  SingleBand<Exec> to;
  std::int64_t* offsets;
  std::int64_t run;  ///< The rows of one work item.

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const int skipped = from.diagonals() - to.diagonals();
    const std::int64_t end = Kokkos::min((item + 1) * run, from.rows());
    for (int d = 0; d < to.diagonals(); ++d) {
      if (item == 0) offsets[d] = from.offset(skipped + d);
      const std::int64_t last = Kokkos::min(end, from.rows() - from.offset(skipped + d));
      for (std::int64_t i = item * run; i < last; ++i)
        to(i, d) = static_cast<float>(from(i, skipped + d));
    }
  }
};

template <class Exec>
SingleBand<Exec>::SingleBand(const Exec& exec, const BandMatrix<Exec>& a)
    : rows_(a.rows()),
      stride_(padded(rows_)),
      half_bandwidth_(a.half_bandwidth()),
      offsets_(allocate<std::int64_t>(
          exec, "sheaf::BandMatrix::offsets",
          a.layout() == BandLayout::half ? a.diagonals() : (a.diagonals() + 1) / 2)),
      values_(
          zeros<float>(exec, "sheaf::BandMatrix::single", stride_ * 4 * ceil_div(diagonals(), 4))) {
  const std::int64_t run = is_host<Exec> ? 1024 : 1;
  Kokkos::parallel_for("sheaf::BandMatrix::round", Range<Exec>(exec, 0, ceil_div(rows_, run)),
                       RoundBand<Exec>{a, *this, offsets_.data(), run});
}

template class SingleBand<Instance>;

}  // namespace detail

}  // namespace sheaf
