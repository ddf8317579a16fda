#include "sheaf/solvers/eigen/detail/engine.hpp"

#include <Kokkos_Timer.hpp>

#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/eigen/detail/search.hpp"
#include "sheaf/solvers/linear/detail/stored_system.hpp"

namespace sheaf::detail {
namespace {

template <class Exec>
std::unique_ptr<StoredSystem<Exec>> store(const Exec& exec, const SparseArrays& matrix,
                                          const EigenOptions& given) {
  LinearOptions options;
  options.reorder = Reorder::none;
  options.solver.preconditioner = Preconditioning::none;
  options.communicator = given.communicator;
  options.modes = given.modes;
  if (auto stored = store_in_place(exec, matrix, options)) return stored;
  const CsrMatrix<Host> host = packed_on(Host{}, matrix);
  return std::make_unique<StoredSystem<Exec>>(exec, choose_layout(space_of<Exec>, host, options),
                                              options);
}

/// Sets the plan of the matrices alone.
template <class Exec>
PencilParts<Exec> store_both(const Exec& exec, const SparseArrays& matrix, const SparseArrays& mass,
                             const EigenOptions& options, EigenPlan& plan) {
  Kokkos::fence();
  const auto a = store(exec, matrix, options);
  PencilParts<Exec> parts{a->rows(), {}, a->near_null_space()};
  parts.forgiving = options.tolerance == EigenOptions{}.tolerance;
  const LinearPlan& stored = a->layout().plan;
  plan = {stored.rows, stored.nonzeros, stored.bytes};
  if (mass.row_offsets.empty()) return parts;
  plan.bytes *= 2;
  if (mass.row_offsets.size() != matrix.row_offsets.size()) {
    throw DataError("mass", "the mass has " + std::to_string(mass.row_offsets.size() - 1) +
                                " rows, but the matrix has " +
                                std::to_string(matrix.row_offsets.size() - 1));
  }
  try {
    parts.m = store(exec, mass, options)->rows();
  } catch (const DataError& error) {
    throw DataError("mass", error.position(), "in the mass, " + std::string(error.what()));
  } catch (const std::invalid_argument& error) {
    throw DataError("mass", "in the mass, " + std::string(error.what()));
  }
  return parts;
}

/// A search meets only a few directions, and Lanczos's count assumes a definite mass. CG on a
/// random solution must resolve them all, which on a mass matrix takes a few dozen products.
template <class Exec>
void refuse_indefinite_mass(Pencil<Exec>& pencil) {
  const MultiVector<Exec> x = pencil.vectors(1);
  const MultiVector<Exec> b = pencil.vectors(1);
  pencil.randomize(as_block(x), 1);
  pencil.multiply_by_m(as_block(x), as_block(b));
  fill(pencil.exec(), x, 0);
  SolverOptions options;
  options.max_iterations = 200;
  SystemSolver<Exec> cg(pencil.exec(), *pencil.parts.m, options);
  if (cg.solve(b, x, {}, false).status == SolveStatus::not_positive_definite)
    throw EigenBreakdown("the mass matrix is not positive definite");
}

template <class Exec>
class Engine final : public EigenEngine {
 public:
  Engine(const Exec& exec, const SparseArrays& matrix, const SparseArrays& mass,
         const EigenOptions& options)
      : search_(exec, store_both(exec, matrix, mass, options, stored_), options) {}

  EigenPlan plan(const EigenRequest& request) override {
    EigenResult result;
    choose(request, result);
    return result.plan;
  }

  EigenResult solve(const EigenRequest& request, Array<double> vectors,
                    const Monitor& monitor) override {
    const Kokkos::Timer timer;
    EigenResult result;
    report(monitor, "set up", 0);
    choose(request, result);
    if (!vectors.empty() &&
        vectors.shape() != Array<double>::Extents{result.plan.rows, request.count})
      throw std::invalid_argument("the array for the eigenvectors is " + shape_of(vectors) +
                                  ", not " + std::to_string(result.plan.rows) + " x " +
                                  std::to_string(request.count));
    Kokkos::fence();
    try {
      if (search_.pencil.has_mass() && !mass_passed_) refuse_indefinite_mass(search_.pencil);
      mass_passed_ = true;
      hand_over(search_.run(request, monitor, result), vectors, result);
    } catch (const EigenBreakdown& error) {
      result.failure = error.what();
    }
    result.seconds = timer.seconds();
    return result;
  }

 private:
  void choose(const EigenRequest& request, EigenResult& result) {
    result.plan = stored_;
    result.plan.bytes += search_.choose(request, result);
  }

  void hand_over(const MultiVector<Exec>& found, Array<double> vectors, EigenResult& result) {
    const auto count = static_cast<int>(result.eigenvalues.size());
    const std::int64_t rows = result.plan.rows;
    if (vectors.empty()) {
      result.eigenvectors.resize(rows * count);
      vectors = {result.eigenvectors.data(), rows, count};
    }
    const Communicator& comm = search_.pencil.traits.comm;
    for (int c = 0; c < count; ++c) {
      const MultiVector<Exec> own = view_of<Exec>(block_of<Exec>(found, c, 1));
      comm.size() == 1
          ? copy_array(own, vectors.column(c))
          : copy_array(gathered(comm, download(search_.pencil.exec(), own)), vectors.column(c));
    }
  }

  EigenPlan stored_;
  EigenSearch<Exec> search_;
  bool mass_passed_ = false;
};

}  // namespace

template <class Exec>
std::unique_ptr<EigenEngine> make_eigen_engine_on(const Exec& exec, const SparseArrays& matrix,
                                                  const SparseArrays& mass,
                                                  const EigenOptions& options) {
  return std::make_unique<Engine<Exec>>(exec, matrix, mass, options);
}

template std::unique_ptr<EigenEngine> make_eigen_engine_on(const Instance&, const SparseArrays&,
                                                           const SparseArrays&,
                                                           const EigenOptions&);

}  // namespace sheaf::detail
