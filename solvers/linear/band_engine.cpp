#include "sheaf/kernels/band/detail/band_factor.hpp"
#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/linear/detail/engine.hpp"

namespace sheaf::detail {

/// Copies a column of the lower triangle, or on a device one of its entries.
template <class Exec>
struct PackBand {
  const double* diagonal;  ///< Entry (j + d, j) is diagonal[j * along + d * down].
  std::int64_t along;
  std::int64_t down;
  std::int64_t size;  ///< Of a system.
  std::int64_t half;
  typename BandFactor<Exec>::Slots slots;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t j = is_host<Exec> ? item : item / (half + 1);
    const std::int64_t first = is_host<Exec> ? 0 : item - j * (half + 1);
    const std::int64_t last = Kokkos::min(is_host<Exec> ? half : first, size - 1 - j % size);
    for (std::int64_t d = first; d <= last; ++d) slots(j + d, j) = diagonal[j * along + d * down];
  }
};

namespace {

template <class Exec>
class Engine final : public BandEngine {
 public:
  Engine(const Exec& exec, Array<const double> band, Triangle triangle, const BandShape& shape)
      : exec_(exec), factor_(exec, shape) {
    Kokkos::fence();
    Vector<Exec, const double> sent;
    if (band.memory() != memory_of<Exec>) {
      const bool by_rows = band.transposed().packed();
      sent = packed_on(exec, by_rows ? band.transposed() : band);
      band = {sent.data(), band.shape(),
              by_rows ? band.strides() : Array<double>::Extents{1, band.rows()}};
    }
    const auto [down, along] = band.strides();
    const bool lower = triangle == Triangle::lower;
    const std::int64_t half = shape.half_bandwidth;
    Kokkos::parallel_for("sheaf::BandCholesky::pack",
                         Range<Exec>(exec, 0, shape.rows * (is_host<Exec> ? 1 : half + 1)),
                         PackBand<Exec>{band.data() + (lower ? 0 : (band.rows() - 1) * down), along,
                                        lower ? down : along - down, shape.rows / shape.systems,
                                        half, factor_.slots()});
    if (const std::int64_t row = factor_.factor(exec); row >= 0)
      throw NotPositiveDefinite("the Cholesky pivot", row);
  }

  void solve(Array<const double> b, Array<double> x) override {
    const bool in_place = x.memory() == memory_of<Exec> && x.packed();
    const MultiVector<Exec> work =
        in_place ? MultiVector<Exec>(x.data(), x.rows(), x.columns())
                 : allocate<double>(exec_, "sheaf::BandCholesky::x", x.rows(), x.columns());
    b.data() == work.data() ? Kokkos::fence() : copy_array(b, work);
    factor_.solve(exec_, work);
    in_place ? exec_.fence() : copy_array(work, x);
  }

 private:
  Exec exec_;
  BandFactor<Exec> factor_;
};

}  // namespace

template <class Exec>
std::unique_ptr<BandEngine> make_band_engine_on(const Exec& exec, Array<const double> band,
                                                Triangle triangle, std::int64_t systems) {
  const BandShape shape{band.columns(), std::min(band.rows(), band.columns() / systems) - 1,
                        systems};
  require_more_memory(space_of<Exec>, BandFactor<Exec>::bytes(shape), "the Cholesky factor");
  return std::make_unique<Engine<Exec>>(exec, band, triangle, shape);
}

template std::unique_ptr<BandEngine> make_band_engine_on(const Instance&, Array<const double>,
                                                         Triangle, std::int64_t);

}  // namespace sheaf::detail
