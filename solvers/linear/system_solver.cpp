#include "sheaf/solvers/linear/detail/system_solver.hpp"

#include "sheaf/solvers/linear/detail/factors.hpp"
#include "sheaf/solvers/linear/detail/hierarchy.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"
#include "sheaf/solvers/linear/detail/residuals.hpp"
#include "sheaf/solvers/linear/detail/symmetric_part.hpp"

namespace sheaf::detail {

struct IsZeroAt {
  const double* values;

  KOKKOS_FUNCTION bool operator()(std::int64_t i) const { return values[i] == 0; }
};

namespace {

/// Ends an iteration, on all ranks alike.
struct ChangeOver : std::exception {
  explicit ChangeOver(Choice to) : next(std::move(to)) {}
  Choice next;
};

}  // namespace

template <class Exec>
SystemSolver<Exec>::SystemSolver(const Exec& exec, RankRows<Exec> rows,
                                 const SolverOptions& options, SystemHints<Exec> hints)
    : exec_(exec),
      rows_(std::move(rows)),
      options_(options),
      hints_(std::move(hints)),
      a_(make_operator(exec, rows_)) {
  if (!may_factor_sparse(options.method)) {
    if (options.method == Method::minres || options.method == Method::gmres) refuse_empty_rows();
    set_up({options.method, options.preconditioner});
    return;
  }
  SystemTraits traits = traits_of(exec, rows_);
  traits.definite = hints_.definite;
  traits.solves = hints_.solves;
  if (!traits.full_diagonal) refuse_empty_rows();
  sparse_.emplace(
      traits, [this] { return entries_of(exec_, rows_, rows_.symmetric); }, hints_.fill_order);
  if (options.method == Method::direct) {
    set_up({Method::direct});
    return;
  }
  choice_.emplace(traits, options,
                  FactorProspects([this] { return front_width(exec_, rows_); },
                                  [this] { return sparse_->predict(); }));
  set_up_or_change(choice_->first());
}

template <class Exec>
void SystemSolver<Exec>::refuse_empty_rows() const {
  const Vector<Exec> sums = row_sums_of(exec_, stored());
  const std::int64_t own =
      first_where("sheaf::check_matrix", exec_, rows_.count(), IsZeroAt{sums.data()});
  const std::int64_t row = reduced(rows_.communicator(), Reduce::min,
                                   own < rows_.count() ? rows_.first() + own : INT64_MAX);
  if (row < INT64_MAX) throw EmptyRow(row);
}

template <class Exec>
void SystemSolver<Exec>::set_up_or_change(Choice choice) {
  while (true) {
    try {
      return set_up(choice);
    } catch (const NotPositiveDefinite&) {
      const std::optional<Choice> next =
          choice_->after_failure(SolveStatus::not_positive_definite, 0);
      if (!next) throw;
      choice = *next;
    }
  }
}

template <class Exec>
void SystemSolver<Exec>::set_up(const Choice& choice) {
  iteration_.reset();  // before the next method takes its memory
  m_ = hints_.preconditioner;
  facts_ = {};
  if (sparse_ && choice.method != Method::direct) sparse_->release();
  ran_ = {choice.method, choice.preconditioner, Precision::full, choice.reason};
  options_.method = choice.method;
  if (!is_iteration(choice.method) || m_) ran_.preconditioner = Preconditioning::none;
  if (!is_iteration(choice.method)) return factor();

  const bool cg = choice.method == Method::cg;
  if (ran_.preconditioner == (cg ? Preconditioning::ilu0 : Preconditioning::ic0))
    ran_.preconditioner = cg ? Preconditioning::ic0 : Preconditioning::ilu0;
  cg ? precondition_definite() : precondition_general();
  iteration_ = make_iteration<Exec>(exec_, options_, a_, m_);
  hints_.watch(*iteration_);
  if (options_.precision == Precision::mixed)
    iteration_->rounded = stored().rounded(exec_, rows_.symmetric);
  if (!choice_) return;
  iteration_->on_history = [this](const std::vector<double>& history) {
    if (std::optional<Choice> next = choice_->reconsider(history)) throw ChangeOver(*next);
    sparse_->release();
  };
}

template <class Exec>
void SystemSolver<Exec>::factor() {
  if (ran_.method == Method::direct) {
    const Kokkos::Profiling::ScopedRegion region("sheaf::SparseFactor::factor");
    sparse_->factor();
    ran_.factorization = sparse_->kind();
    ran_.factor_entries = sparse_->predict().entries;
    ran_.factor_bytes = sparse_->predict().bytes;
    m_ = make_sparse_inverse<Exec>(*sparse_, false);
    iteration_ = make_refinement<Exec>(exec_, options_, a_, m_,
                                       make_sparse_inverse<Exec>(*sparse_, !rows_.symmetric));
    return;
  }
  agree_on_definiteness(rows_.communicator(), rows_.first(), [&] {
    m_ = make_band_cholesky(exec_, rows_, hints_.factor_order, ran_.factor_entries);
  });
  ran_.factorization = Factorization::llt;
  ran_.factor_entries = reduced(rows_.communicator(), Reduce::sum, ran_.factor_entries);
  // A band that was asked for may be only a rank's block, so CG must finish its work.
  iteration_ = choice_ ? make_refinement<Exec>(exec_, options_, a_, m_, m_)
                       : make_iteration<Exec>(exec_, options_, a_, m_);
}

template <class Exec>
void SystemSolver<Exec>::precondition_definite() {
  const Preconditioning kind = ran_.preconditioner;
  if (kind == Preconditioning::amg) {
    const Multigrid<Exec> multigrid =
        make_multigrid(exec_, as_csr(exec_, rows_, true), rows_.coupling.nodes,
                       hints_.near_null_space, {}, hints_.aggregates.get());
    m_ = multigrid.preconditioner;
    facts_.levels = multigrid.levels;
    return;
  }
  const auto of_own_block = [&](const auto& a) {
    if (kind == Preconditioning::ic0) {
      const IncompleteCholesky<Exec> factors = make_incomplete_cholesky(exec_, a);
      m_ = factors.preconditioner;
      facts_.shift = factors.shift;
    } else if (kind == Preconditioning::jacobi) {
      m_ = make_jacobi(exec_, a);
    } else {
      positive_diagonal(exec_, a);  // CG can converge on some indefinite matrices by luck
    }
  };
  const Communicator& comm = rows_.communicator();
  agree_on_definiteness(comm, rows_.first(), [&] { std::visit(of_own_block, rows_.own); });
  if (facts_.shift) facts_.shift = reduced(comm, Reduce::max, *facts_.shift);
}

template <class Exec>
void SystemSolver<Exec>::precondition_general() {
  const Preconditioning kind = ran_.preconditioner;
  const bool definite = ran_.method == Method::minres;
  if (kind == Preconditioning::jacobi) m_ = make_general_jacobi(exec_, stored(), definite);
  if (kind == Preconditioning::ilu0)
    m_ = make_incomplete_lu(exec_, as_csr(exec_, rows_, false), definite);
  if (kind != Preconditioning::amg) return;

  // Multigrid needs a positive definite matrix, so it takes the nearest that it can get.
  const auto succeeds = [&](const CsrMatrix<Exec>& a, const Ghosts& nodes) {
    try {
      const Multigrid<Exec> multigrid = make_multigrid(exec_, a, nodes, hints_.near_null_space);
      m_ = multigrid.preconditioner;
      facts_.levels = multigrid.levels;
      return true;
    } catch (const NotPositiveDefinite&) {
      return false;
    }
  };
  if (rows_.symmetric && succeeds(as_csr(exec_, rows_, true), rows_.coupling.nodes)) return;
  const Ghosts alone(rows_.coupling.nodes.own());
  CsrMatrix<Exec> own = as_csr(exec_, rows_, false);
  if (!rows_.symmetric) own = symmetric_part(exec_, own, false);
  if (!rows_.symmetric && succeeds(own, alone)) return;
  if (!succeeds(to_csr(exec_, DominantRows<Exec>{own}), alone))
    throw std::runtime_error("multigrid failed on a diagonally dominant matrix");
}

template <class Exec>
CgResult SystemSolver<Exec>::solve(const MultiVector<Exec, const double>& b,
                                   const MultiVector<Exec>& x, const Monitor& monitor,
                                   bool estimates, const ActingForces<Exec>& forces) {
  const int columns = b.extent_int(1);
  while (true) {
    if (fault_) std::rethrow_exception(fault_);
    if (choice_) choice_->start(columns);
    // CG checks the band's solution, and iterates only if it misses the tolerance.
    for (int c = 0; !choice_ && ran_.method == Method::cholesky && c < columns; c += 32) {
      if (c > 0) report(monitor, "substitute", static_cast<double>(c) / columns);
      const int count = std::min(32, columns - c);
      m_->apply(exec_, columns_of(b, c, count), columns_of(x, c, count));
    }
    std::optional<Choice> next;
    try {
      CgResult result = iteration_->solve(exec_, b, x, monitor, forces);
      if (estimates) iteration_->estimate_errors(exec_, b, result);
      ran_.precision = iteration_->rounded ? Precision::mixed : Precision::full;
      if (choice_ && !result.converged)
        next = choice_->after_failure(result.status, result.iterations);
      if (!next) return result;
      fill(exec_, x, 0);
    } catch (const ChangeOver& change) {
      next = change.next;
    }
    try {
      set_up_or_change(*next);
    } catch (const std::exception&) {
      fault_ = std::current_exception();
    }
  }
}

template class SystemSolver<Instance>;

}  // namespace sheaf::detail
