#include "sheaf/solvers/linear/detail/factors.hpp"

#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/linear/detail/costs.hpp"
#include "sheaf/solvers/linear/detail/move_rows.hpp"

namespace sheaf::detail {

/// Where each row goes; null if none moves.
struct Order {
  const int* position;

  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t row) const {
    return position == nullptr ? row : position[row];
  }
};

template <class Exec>
std::int64_t half_bandwidth(const Exec& exec, const CsrMatrix<Exec>& a, Order order) {
  std::int64_t result = 0;
  Kokkos::parallel_reduce(
      "sheaf::half_bandwidth", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& most) {
        a.for_each_in_row(
            i, [&](std::int64_t j, double) { most = Kokkos::max(most, order(j) - order(i)); });
      },
      Kokkos::Max<std::int64_t>(result));
  return std::max<std::int64_t>(result, 0);
}

/// Writes the upper triangle of a matrix as the lower one of a factor.
template <class Exec>
struct PackRow {
  BandMatrix<Exec> band;  ///< Without rows, if `rows` has them.
  CsrMatrix<Exec> rows;
  Order order;
  typename BandFactor<Exec>::Slots slots;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    if (band.rows() == 0) {
      return rows.for_each_in_row(i, [&](std::int64_t j, double value) {
        if (order(j) >= order(i)) slots(order(j), order(i)) = value;
      });
    }
    for (int d = 0; d < band.diagonals(); ++d) {
      if (const std::int64_t j = i + band.offset(d); j >= i && j < band.rows())
        slots(j, i) = band(i, d);
    }
  }
};

namespace {

template <class Exec>
class BandInverse final : public Preconditioner<Exec> {
 public:
  BandInverse(const Exec& exec, const AnyMatrix<Exec>& a, const BandShape& shape,
              const std::vector<int>& position)
      : position_(upload(exec, "sheaf::BandCholesky::order", position)), factor_(exec, shape) {
    PackRow<Exec> pack{{}, {}, order(), factor_.slots()};
    if (const auto* band = std::get_if<BandMatrix<Exec>>(&a)) pack.band = *band;
    if (const auto* rows = std::get_if<CsrMatrix<Exec>>(&a)) pack.rows = *rows;
    Kokkos::parallel_for("sheaf::BandCholesky::pack", Range<Exec>(exec, 0, shape.rows), pack);
    if (const std::int64_t row = factor_.factor(exec); row >= 0)
      throw NotPositiveDefinite("the Cholesky pivot", position.empty() ? row : -1);
  }

  void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    static const std::string label = "sheaf::BandCholesky::reorder";
    const Range<Exec> rows(exec, 0, r.extent(0));
    const bool moves = position_.size() > 0;
    if (moves && ordered_.extent(1) != r.extent(1))
      ordered_ = allocate<double>(exec, "sheaf::BandCholesky::x", r.extent(0), r.extent(1));
    Kokkos::parallel_for(label, rows, MoveRows{r, moves ? ordered_ : z, order().position, false});
    factor_.solve(exec, moves ? ordered_ : z);
    if (moves) Kokkos::parallel_for(label, rows, MoveRows{ordered_, z, order().position, true});
  }

 private:
  [[nodiscard]] Order order() const {
    return Order{position_.size() == 0 ? nullptr : position_.data()};
  }

  Vector<Exec, int> position_;
  BandFactor<Exec> factor_;
  mutable MultiVector<Exec> ordered_;
};

/// Hands the vectors to a solve that works in place on the host.
template <class Exec>
class HostInverse final : public Preconditioner<Exec> {
 public:
  explicit HostInverse(std::function<void(const MultiVector<Host>&)> solve)
      : solve_(std::move(solve)) {}

  void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    const MultiVector<Host> x =
        Kokkos::create_mirror_view(Kokkos::WithoutInitializing, Kokkos::HostSpace{}, z);
    Kokkos::deep_copy(exec, x, r);
    exec.fence();
    solve_(x);
    Kokkos::deep_copy(exec, z, x);
    exec.fence();
  }

 private:
  std::function<void(const MultiVector<Host>&)> solve_;
};

}  // namespace

template <class Exec>
std::shared_ptr<Preconditioner<Exec>> make_band_cholesky(const Exec& exec,
                                                         const RankRows<Exec>& rows,
                                                         const std::vector<int>& position,
                                                         double& entries) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::BandCholesky::factor");
  const auto* band = position.empty() ? std::get_if<BandMatrix<Exec>>(&rows.own) : nullptr;
  const AnyMatrix<Exec> a = band != nullptr ? rows.own : as_csr(exec, rows, false);
  BandShape shape{rows.count(), band != nullptr ? band->half_bandwidth() : 0};
  if (band == nullptr) {
    const Vector<Exec, int> order = upload(exec, "sheaf::BandCholesky::order", position);
    shape.half_bandwidth = half_bandwidth(exec, std::get<CsrMatrix<Exec>>(a),
                                          Order{position.empty() ? nullptr : order.data()});
  }
  entries = TwoEndedFactor::bytes(shape) / 8;
  const bool stays = band_stays_in_space(space_of<Exec>, shape.rows, shape.half_bandwidth);
  if (is_host<Exec> || !stays)
    require_memory(Space::openmp, 8 * entries, "the Cholesky factor", rows.communicator());
  if (stays) return std::make_shared<BandInverse<Exec>>(exec, a, shape, position);

  const RankRows<Host> fetched{on_host(exec, as_csr(exec, rows, false)), {Ghosts(shape.rows)}};
  return std::make_shared<HostInverse<Exec>>(
      [inverse = make_band_cholesky(Host{}, fetched, position, entries)](
          const MultiVector<Host>& x) { inverse->apply(Host{}, x, x); });
}

template <class Exec>
std::shared_ptr<Preconditioner<Exec>> make_sparse_inverse(SparseFactor& factor, bool transposed) {
  return std::make_shared<HostInverse<Exec>>([&factor, transposed](const MultiVector<Host>& x) {
    const Kokkos::Profiling::ScopedRegion region("sheaf::SparseFactor::solve");
    factor.solve({x.data(), x.size()}, x.extent_int(1), transposed);
  });
}

template std::shared_ptr<Preconditioner<Instance>> make_band_cholesky(const Instance&,
                                                                      const RankRows<Instance>&,
                                                                      const std::vector<int>&,
                                                                      double&);
template std::shared_ptr<Preconditioner<Instance>> make_sparse_inverse<Instance>(SparseFactor&,
                                                                                 bool);

}  // namespace sheaf::detail
