#pragma once

#include "sheaf/solvers/linear/band_cholesky.hpp"
#include "sheaf/solvers/linear/linear_solver.hpp"

namespace sheaf::detail {

/// The body of LinearSolver.
class LinearEngine {
 public:
  virtual ~LinearEngine() = default;

  [[nodiscard]] virtual const LinearPlan& plan() const = 0;
  [[nodiscard]] virtual std::string setup_failure() const = 0;
  virtual void set_values(Array<const double> values) = 0;
  virtual LinearResult solve(Array<const double> b, Array<double> x, const Monitor& monitor) = 0;
  virtual void precondition(Array<const double> r, Array<double> z) = 0;
};

template <class Exec>
std::unique_ptr<LinearEngine> make_linear_engine_on(const Exec& exec, const SparseArrays& matrix,
                                                    const LinearOptions& options,
                                                    const LinearCallbacks& callbacks);

template <class Exec>
std::unique_ptr<LinearEngine> make_matrix_free_engine_on(const Exec& exec, std::int64_t rows,
                                                         LinearMap matrix,
                                                         const SolverOptions& options,
                                                         const LinearCallbacks& callbacks);

/// The body of BandCholesky.
class BandEngine {
 public:
  virtual ~BandEngine() = default;
  virtual void solve(Array<const double> b, Array<double> x) = 0;
};

template <class Exec>
std::unique_ptr<BandEngine> make_band_engine_on(const Exec& exec, Array<const double> band,
                                                Triangle triangle, std::int64_t systems);

}  // namespace sheaf::detail
