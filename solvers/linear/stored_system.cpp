#include "sheaf/solvers/linear/detail/stored_system.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"
#include "sheaf/solvers/linear/detail/partition.hpp"

namespace sheaf::detail {
namespace {

template <class Exec, class Rows>
AnyMatrix<Exec> store(const Exec& exec, const Rows& rows, const Layout& layout) {
  const Storage storage = layout.plan.storage;
  const OwnBlock<Rows> block{rows, layout.share.begin, layout.share.size()};
  if (storage != Storage::csr) {
    return to_band(exec, block, layout.offsets,
                   storage == Storage::half_band ? BandLayout::half : BandLayout::full);
  }
  if constexpr (std::is_same_v<Rows, CsrMatrix<Exec>>) {
    if (block.rows() == rows.rows()) return rows;
  }
  return to_csr(exec, block);
}

template <class Exec>
AnyMatrix<Exec> store(const Exec& exec, const Layout& layout) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::linear::store");
  if (const auto* band = std::get_if<RandomBandRows>(&layout.rows))
    return store(exec, *band, layout);
  if (const auto* grid = std::get_if<StencilRows>(&layout.rows)) return store(exec, *grid, layout);
  const auto& a = std::get<CsrMatrix<Host>>(layout.rows);
  // On the host the Views themselves are kept, since they may own a reordered matrix.
  if constexpr (is_host<Exec>) {
    return store(exec, a, layout);
  } else {
    const auto send = [&](const auto& view) {
      return upload(exec, "sheaf::CsrMatrix", std::span(view.data(), view.size()));
    };
    return store(exec, CsrMatrix<Exec>{send(a.row_offsets), send(a.columns), send(a.values)},
                 layout);
  }
}

template <class Exec>
Coupling<Exec> couple(const Exec& exec, const Communicator& comm, const Layout& layout) {
  const HostCoupling found = comm.size() == 1
                                 ? HostCoupling{Ghosts(layout.plan.rows), {}}
                                 : find_coupling(comm, layout.rows, layout.plan.half_bandwidth);
  return {found.rows,
          1,
          {upload(exec, "sheaf::Coupling::row_offsets", found.entries.row_offsets),
           upload(exec, "sheaf::Coupling::columns", found.entries.columns),
           upload(exec, "sheaf::Coupling::values", found.entries.values)}};
}

}  // namespace

template <class Exec>
StoredSystem<Exec>::StoredSystem(const Exec& exec, Layout layout, const LinearOptions& options,
                                 const CsrMatrix<Exec>* resident)
    : exec_(exec),
      layout_(std::move(layout)),
      options_(options.solver),
      matrix_(resident != nullptr ? store(exec, *resident, layout_) : store(exec, layout_)),
      coupling_(couple(exec, options.communicator, layout_)) {
  exec.fence();
  layout_.rows = {};
}

template <class Exec>
std::shared_ptr<Operator<Exec>> StoredSystem<Exec>::as_operator() const {
  return std::visit(
      [&](const auto& a) -> std::shared_ptr<Operator<Exec>> {
        return make_operator(exec_, a, coupling_);
      },
      matrix_);
}

template <class Exec>
void StoredSystem<Exec>::replace(const CsrMatrix<Exec>& rows) {
  solver_.reset();
  indefinite_ = "the set-up of the new values did not finish";
  matrix_ = store(exec_, rows, layout_);
  exec_.fence();
}

template <class Exec>
void StoredSystem<Exec>::set_up(const SystemHints<Exec>& hints) {
  try {
    solver_.emplace(exec_, matrix_, coupling_, options_, hints);
  } catch (const NotPositiveDefinite& error) {
    const std::vector<int>& position = layout_.position;
    const auto given = std::find(position.begin(), position.end(), error.row()) - position.begin();
    indefinite_ =
        NotPositiveDefinite(error.quantity(), given == std::ssize(position) ? error.row() : given)
            .what();
  }
  exec_.fence();
}

template <class Exec>
void StoredSystem<Exec>::solve(const MultiVector<Exec, const double>& b, const MultiVector<Exec>& x,
                               const Monitor& monitor, LinearResult& result) {
  if (!solver_) {
    result.failure = indefinite_;
    result.solve.status = SolveStatus::not_positive_definite;
    result.solve.relative_residual = NAN;
    return;
  }
  result.preconditioner = solver_->facts();
  result.solve = solver_->solve(exec_, b, x, monitor);
  solver_->estimate_errors(exec_, b, result.solve);
  result.failure = explain(result.solve, options_);
  result.notes = notes_on(result.solve, options_, result.preconditioner);
}

template <class Exec>
void StoredSystem<Exec>::precondition(const MultiVector<Exec, const double>& r,
                                      const MultiVector<Exec>& z) const {
  const Preconditioner<Exec>* m = solver_->preconditioner();
  m != nullptr ? m->apply(exec_, r, z) : Kokkos::deep_copy(exec_, z, r);
}

template class StoredSystem<Instance>;

}  // namespace sheaf::detail
