#pragma once

// A whole linear solve from host data: ordering, storage, preconditioner and method.

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "sheaf/solvers/array.hpp"
#include "sheaf/solvers/data_error.hpp"
#include "sheaf/solvers/linear/options.hpp"
#include "sheaf/solvers/note.hpp"
#include "sheaf/solvers/progress.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf {

/// Compressed rows in the caller's memory: both triangles, columns from 0 and ascending.
struct CsrSpans {
  std::span<const int> row_offsets;
  std::span<const int> columns;
  std::span<const double> values;
};

/// A band with every entry nonzero: off the diagonal, uniform in [-1, 0).
struct RandomBand {
  std::int64_t rows = 0;
  std::int64_t half_bandwidth = 0;
  double margin = 1e-3;  ///< By about how much the diagonal outweighs the rest of its row.
  std::uint64_t seed = 1;
};

/// The finite-difference Laplacian on a grid of one to three dimensions, x running fastest.
struct Stencil {
  std::vector<std::int64_t> grid;
  bool corners = false;  ///< The 9- or 27-point stencil, instead of the 5- or 7-point one.
};

using MatrixSource = std::variant<CsrSpans, RandomBand, Stencil>;

/// Sets b = A x for a known x, so that the error can be measured.
struct KnownSolution {
  bool random = false;  ///< Uniform in (-1, 1]; otherwise all ones.
  int columns = 1;
  std::uint64_t seed = 1;
};

struct LinearProblem {
  MatrixSource matrix;
  /// Given right-hand sides stand one after another.
  std::variant<KnownSolution, std::span<const double>> rhs;
  std::span<const double> initial_guess;  ///< Empty for zeros, or shaped like the right-hand sides.
};

/// Generated matrices keep their own order.
enum class Reorder {
  automatic,  ///< Reverse Cuthill-McKee, if it gives a cheaper storage or a narrower band.
  none,
  rcm,
};

/// For multigrid. With either member set, the rows keep their order, and every rank gives the whole
/// matrix.
struct SmoothModes {
  int block_size = 1;  ///< Consecutive unknowns that belong to one node: 1, 2 or 3.
  /// The vectors on which the matrix is small, such as rigid-body modes: at most 1, 3 or 6 columns.
  /// Empty for a constant in each of a node's unknowns. They must outlive the solver.
  Array<const double> near_null_vectors;

  [[nodiscard]] bool given() const { return block_size != 1 || !near_null_vectors.empty(); }
};

struct LinearOptions {
  Storage storage = Storage::automatic;
  Reorder reorder = Reorder::automatic;
  SolverOptions solver;
  /// Of P ranks, rank r takes the rows from n r / P, rounded down. All give the same problem, but
  /// a CsrSpans may leave out the entries off the diagonal and outside the rank's rows and columns.
  Communicator communicator;
  bool keep_solution = true;  ///< Otherwise LinearResult::solution stays empty.
  bool keep_pattern = true;   ///< Otherwise LinearResult::pattern is not drawn.
  SmoothModes modes;
};

/// What a solve would do and need.
struct LinearPlan {
  std::int64_t rows = 0;
  std::int64_t nonzeros = 0;  ///< In both triangles.
  int right_hand_sides = 0;
  Storage storage = Storage::csr;
  bool reordered = false;
  std::int64_t half_bandwidth = 0;        ///< In the order that is solved.
  std::int64_t given_half_bandwidth = 0;  ///< In the order that was given.
  std::int64_t diagonals = 0;             ///< Occupied ones, on and above the main one.
  double bytes = 0;                       ///< An estimate of the peak memory of one rank.
  bool symmetric = true;                  ///< To rounding.
};

struct LinearResult {
  LinearPlan plan;
  CgResult solve;
  PreconditionerFacts preconditioner;
  std::string failure;           ///< Why solve.converged is false, in words.
  std::vector<double> solution;  ///< Column after column, in the given order; on rank 0.
  std::optional<double> error;   ///< The largest difference from a known solution.
  int pattern_size = 0;
  std::vector<std::uint8_t> pattern;  ///< A square picture, by rows: 1 where entries fall.
  double setup_seconds = 0;
  double solve_seconds = 0;
  Notes notes;
  MethodFacts ran;
};

/// Entry (row, column), from 0, differs from its mirror image by more than rounding, and the
/// method needs symmetry.
class UnsymmetricMatrix : public DataError {
 public:
  UnsymmetricMatrix(const std::string& message, std::int64_t row, std::int64_t column)
      : DataError("matrix", {row, column}, message) {}

  [[nodiscard]] std::int64_t row() const { return position()[0]; }
  [[nodiscard]] std::int64_t column() const { return position()[1]; }
};

/// Validates a problem. Throws std::invalid_argument if it is malformed, and std::length_error if
/// it cannot fit in the space's memory.
[[nodiscard]] LinearPlan plan_linear(Space space, const LinearProblem& problem,
                                     const LinearOptions& options = {});

/// Throws as plan_linear does. A failure of the numerics is a result, not an exception.
[[nodiscard]] LinearResult solve_linear(Space space, const LinearProblem& problem,
                                        const LinearOptions& options = {},
                                        const Monitor& monitor = {});

struct CsrArrays {
  std::vector<int> row_offsets;
  std::vector<int> columns;
  std::vector<double> values;

  [[nodiscard]] CsrSpans spans() const { return {row_offsets, columns, values}; }
};

/// The nonzero entries of a matrix, on the host.
[[nodiscard]] CsrArrays to_csr_arrays(const MatrixSource& matrix);

}  // namespace sheaf
