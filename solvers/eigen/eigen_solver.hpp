#pragma once

#include <memory>

#include "sheaf/solvers/eigen/eigen_method.hpp"
#include "sheaf/solvers/linear/linear.hpp"

namespace sheaf {

namespace detail {
class EigenEngine;
}

enum class Which { smallest, largest, nearest };

/// Smallest and largest are by value, not by magnitude.
struct EigenRequest {
  int count = 6;
  Which which = Which::smallest;
  double shift = 0;  ///< What the nearest are near to.
};

struct EigenOptions {
  EigenMethod method = EigenMethod::automatic;
  /// Each residual must be at most this times its eigenvalue, or as small as rounding allows.
  double tolerance = 1e-8;
  int max_iterations = 2000;  ///< Each works on a block of vectors.
  SmoothModes modes;
  /// Each rank gives the whole of every array, makes the same calls, and gets the whole result.
  Communicator communicator;
};

struct EigenPlan {
  std::int64_t rows = 0;
  std::int64_t nonzeros = 0;
  double bytes = 0;  ///< An estimate of the peak memory of one rank, with the first method.
};

struct EigenResult {
  EigenPlan plan;
  bool converged = false;
  std::string failure;              ///< Why not. The pairs are then the best so far, or none.
  std::vector<double> eigenvalues;  ///< Rising, each as often as it is repeated.
  /// |A x - lambda M x| / |M x|. Without M, an eigenvalue lies within this of lambda.
  std::vector<double> residuals;
  /// Column after column, with x'M x = 1. Empty if the caller gave an array for them.
  std::vector<double> eigenvectors;
  bool confirmed = false;  ///< A count of all the eigenvalues shows that none was missed.
  EigenMethod method = EigenMethod::automatic;  ///< What gave the answer.
  std::string reason;                           ///< Why EigenMethod::automatic chose it.
  int iterations = 0;
  double seconds = 0;
  Notes notes;
};

/// Some solutions of A x = lambda M x, for a symmetric A and a positive definite M. Use it from one
/// thread at a time, and destroy it before Kokkos is finalised.
class EigenSolver {
 public:
  /// Without a mass, M is the identity. The arrays must outlive the solver. Throws
  /// std::invalid_argument, whose DataError::subject is "mass" if that is at fault, or
  /// std::length_error.
  EigenSolver(Space space, const SparseArrays& matrix, const SparseArrays& mass = {},
              const EigenOptions& options = {});
  EigenSolver(EigenSolver&& other) noexcept;
  EigenSolver& operator=(EigenSolver&& other) noexcept;
  ~EigenSolver();

  /// Validates a request, and throws as the constructor does.
  [[nodiscard]] EigenPlan plan(const EigenRequest& request);

  /// `vectors` is empty, or has a column for each eigenvector. Throws as `plan` does. A failure of
  /// the numerics is a result.
  [[nodiscard]] EigenResult solve(const EigenRequest& request = {}, Array<double> vectors = {},
                                  const Monitor& monitor = {});

 private:
  std::unique_ptr<detail::EigenEngine> engine_;
};

}  // namespace sheaf
