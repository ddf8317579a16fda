#include "sheaf/solvers/linear/detail/stored_system.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/linear/detail/in_place.hpp"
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
  return store(exec, in_space(exec, std::get<CsrMatrix<Host>>(layout.rows)), layout);
}

template <class Exec>
Coupling<Exec> couple(const Exec& exec, const Communicator& comm, const Layout& layout, int block) {
  const HostCoupling found = comm.size() == 1 ? HostCoupling{Ghosts(layout.plan.rows / block), {}}
                                              : find_coupling(comm, layout.rows, layout.share,
                                                              block, layout.plan.half_bandwidth);
  return {found.nodes,
          block,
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
      modes_(options.modes),
      rows_{resident != nullptr ? store(exec, *resident, layout_) : store(exec, layout_),
            couple(exec, options.communicator, layout_, modes_.block_size),
            static_cast<double>(layout_.plan.nonzeros), layout_.plan.symmetric} {
  exec.fence();
  layout_.rows = {};
}

template <class Exec>
NearNullSpace<Exec> StoredSystem<Exec>::near_null_space() const {
  if (!modes_.given()) return {};
  const int block = modes_.block_size;
  const std::int64_t rows = layout_.share.size();
  // Multigrid wants all the modes of a rigid body, and drops those that are zero.
  const auto modes = zeros<double>(exec_, "sheaf::linear::modes", rows, block * (block + 1) / 2);
  const Array<const double>& given = modes_.near_null_vectors;
  const std::vector<double> ones(given.empty() ? rows / block : 0, 1.0);
  for (int c = 0; given.empty() && c < block; ++c) {
    copy_array(ones, Array<double>(modes.data() + c * rows + c, {rows / block, 1}, {block, rows},
                                   memory_of<Exec>));
  }
  if (!given.empty()) {
    copy_array(Array<const double>(given.data() + layout_.share.begin * given.strides()[0],
                                   {rows, given.columns()}, given.strides(), given.memory()),
               Array<double>(modes.data(), rows, given.columns(), memory_of<Exec>));
  }
  return {block, modes};
}

template <class Exec>
void StoredSystem<Exec>::replace(const CsrMatrix<Exec>& rows) {
  solver_.reset();
  failure_ = "the set-up of the new values did not finish";
  rows_.own = store(exec_, rows, layout_);
  exec_.fence();
}

template <class Exec>
void StoredSystem<Exec>::noting_failure(const std::function<void()>& work) {
  const auto given = [&](std::int64_t row) -> std::int64_t {
    const auto found = std::ranges::find(layout_.position, row);
    return found == layout_.position.end() ? row : found - layout_.position.begin();
  };
  try {
    return work();
  } catch (const NotPositiveDefinite& error) {
    status_ = SolveStatus::not_positive_definite;
    failure_ = NotPositiveDefinite(error.quantity(), given(error.row())).what();
  } catch (const SingularMatrix& error) {
    const auto* empty = dynamic_cast<const EmptyRow*>(&error);
    status_ = SolveStatus::singular;
    failure_ = empty != nullptr ? EmptyRow(given(empty->row)).what() : std::string(error.what());
  }
  solver_.reset();
}

template <class Exec>
void StoredSystem<Exec>::set_up(SystemHints<Exec> hints) {
  hints.near_null_space = near_null_space();
  hints.fill_order = fill_order_;
  hints.solves = layout_.plan.right_hand_sides;
  noting_failure([&] {
    solver_.emplace(exec_, rows_, options_, std::move(hints));
    failure_.clear();
  });
  exec_.fence();
}

template <class Exec>
void StoredSystem<Exec>::solve(const MultiVector<Exec, const double>& b, const MultiVector<Exec>& x,
                               const Monitor& monitor, LinearResult& result) {
  if (solver_) noting_failure([&] { result.solve = solver_->solve(b, x, monitor); });
  if (!solver_) {
    result.ran = as_asked(options_);
    result.failure = failure_;
    result.solve.status = status_;
    result.solve.relative_residual = NAN;
    return;
  }
  result.preconditioner = solver_->facts();
  result.ran = solver_->ran();
  result.plan.bytes += result.ran.factor_bytes;
  if (is_choice(options_.method) && result.ran.method == Method::cholesky)
    result.plan.bytes += band_bytes(space_of<Exec>, result.plan.rows, result.plan.half_bandwidth);
  result.failure = explain(result.solve, options_, result.ran);
  result.notes = notes_on(result.solve, options_, result.ran, result.preconditioner);
}

template <class Exec>
void StoredSystem<Exec>::precondition(const MultiVector<Exec, const double>& r,
                                      const MultiVector<Exec>& z) const {
  const Preconditioner<Exec>* m = solver_->preconditioner();
  m != nullptr ? m->apply(exec_, r, z) : Kokkos::deep_copy(exec_, z, r);
}

template <class Exec>
std::unique_ptr<StoredSystem<Exec>> store_in_place(const Exec& exec, const SparseArrays& matrix,
                                                   const LinearOptions& options) {
  if (options.communicator.size() > 1 || options.reorder != Reorder::none) return nullptr;
  const CsrMatrix<Exec> resident = packed_on(exec, matrix);
  if (!is_well_formed(exec, resident)) return nullptr;
  const bool symmetric = is_sound(exec, resident, true);
  if (!symmetric && !(takes_unsymmetric(options) && is_sound(exec, resident, false)))
    return nullptr;
  Layout layout = layout_as_given(space_of<Exec>, resident.rows(), symmetric,
                                  structure_in_place(exec, resident, options.storage), options);
  return std::make_unique<StoredSystem<Exec>>(exec, std::move(layout), options, &resident);
}

template class StoredSystem<Instance>;
template std::unique_ptr<StoredSystem<Instance>> store_in_place(const Instance&,
                                                                const SparseArrays&,
                                                                const LinearOptions&);

}  // namespace sheaf::detail
