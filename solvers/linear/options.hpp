#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace sheaf {

enum class Method {
  cg,
  cholesky,  ///< A band factor, refined by CG if it misses the tolerance.
  minres,    ///< For any symmetric matrix.
  gmres,     ///< For any matrix; restarted.
  direct,    ///< A sparse factor of any matrix, on the host, with iterative refinement.
  factor,    ///< Whichever of cholesky and direct costs less.
  /// Whichever should end soonest. It may change over during a solve, and the options' own
  /// preconditioner is then only the first that it tries.
  automatic,
};

/// ic0 and ilu0 stand for each other: CG takes the first, and MINRES and GMRES the second.
enum class Preconditioning { none, jacobi, ic0, amg, ilu0 };

enum class Precision {
  full,
  /// Iterations read the matrix in single precision, and residuals in double correct them. They go
  /// on in double if that stops helping.
  mixed,
};

enum class Storage { automatic, half_band, full_band, csr };

struct CgOptions {
  /// Iterate until |b - Ax| <= tolerance * |b| in every column, and further if a stored matrix is
  /// so badly scaled that the answer is then still grossly wrong.
  double tolerance = 1e-8;
  int max_iterations = 100000;
  /// An answer that is as good as double precision allows succeeds even if it misses the default
  /// tolerance. With this, or with any other tolerance, it fails.
  bool strict = false;
  bool estimate_errors = false;  ///< Fill in the errors, for the cost of about two iterations.
};

struct SolverOptions {
  Method method = Method::cg;
  Preconditioning preconditioner = Preconditioning::jacobi;
  double tolerance = CgOptions{}.tolerance;
  int max_iterations = CgOptions{}.max_iterations;
  bool strict = false;  ///< As in CgOptions.
  Precision precision = Precision::full;
  int restart = 50;  ///< The iterations in a cycle of GMRES.
};

/// How a solve ended, from best to worst.
enum class SolveStatus {
  converged,
  iteration_limit,
  stagnated,              ///< Rounding keeps the true residual above the tolerance.
  overflow,               ///< A number left the range of double precision.
  not_positive_definite,  ///< p'Ap, a diagonal entry or a pivot was not positive.
  singular,               ///< Exactly, or so nearly that no digit of x would hold.
};

struct ColumnResult {
  SolveStatus status = SolveStatus::converged;
  int iterations = 0;
  double relative_residual = 0;  ///< |b - Ax| / |b|, recomputed from x.
  /// The least share by which A and b must change, entry by entry, for x to be exact.
  double backward_error = NAN;
  /// The largest error in x over its largest entry; more often too high than too low.
  double error_estimate = NAN;
};

/// The status, iterations, residual and errors are those of the worst right-hand side.
struct CgResult {
  bool converged = false;
  SolveStatus status = SolveStatus::iteration_limit;
  int iterations = 0;
  double relative_residual = 0;
  std::vector<ColumnResult> columns;
  std::vector<double> history;  ///< The worst updated residual before and after each iteration.
  double backward_error = NAN;
  double error_estimate = NAN;
};

struct MultigridLevel {
  std::int64_t unknowns = 0;
  std::int64_t entries = 0;
};

struct PreconditionerFacts {
  std::vector<MultigridLevel> levels;
  std::optional<double> shift;  ///< Of an incomplete Cholesky factorisation.
};

enum class Factorization { none, llt, ldlt, lu };

/// What gave the answer.
struct MethodFacts {
  Method method = Method::cg;
  Preconditioning preconditioner = Preconditioning::none;
  Precision precision = Precision::full;
  std::string reason;  ///< Why Method::automatic chose it; otherwise empty.
  Factorization factorization = Factorization::none;
  double factor_entries = 0;
  double factor_bytes = 0;  ///< On the host, where a sparse factor is; 0 for a band.
};

/// Thrown while setting up a solve.
class SingularMatrix : public std::runtime_error {
 public:
  explicit SingularMatrix(const std::string& cause)
      : std::runtime_error("the matrix is singular: " + cause) {}
};

/// Thrown while setting up a solve, by a matrix that shows itself not to be positive definite.
class NotPositiveDefinite : public std::runtime_error {
 public:
  /// `quantity` is what is not positive, such as "the pivot". `row` counts from 0, or is -1.
  NotPositiveDefinite(const std::string& quantity, std::int64_t row)
      : std::runtime_error("the matrix is not positive definite: " + quantity +
                           (row < 0 ? "" : " in row " + std::to_string(row + 1)) +
                           " is not positive"),
        quantity_(quantity),
        row_(row) {}

  [[nodiscard]] const std::string& quantity() const { return quantity_; }
  [[nodiscard]] std::int64_t row() const { return row_; }

 private:
  std::string quantity_;
  std::int64_t row_;
};

}  // namespace sheaf
