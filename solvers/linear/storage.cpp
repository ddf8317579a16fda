#include "sheaf/solvers/linear/detail/storage.hpp"

#include <algorithm>
#include <climits>

#include "sheaf/solvers/linear/detail/costs.hpp"

namespace sheaf::detail {
namespace {

double matrix_bytes(Storage storage, std::int64_t rows, const Structure& structure) {
  const auto n = static_cast<double>(rows);
  const auto diagonals = static_cast<double>(structure.diagonals);
  if (storage == Storage::csr) return 12 * structure.nonzeros + 4 * n;
  return 8 * n * (storage == Storage::half_band ? diagonals : 2 * diagonals - 1);
}

}  // namespace

Structure with_offsets(double nonzeros, std::vector<std::int64_t> offsets) {
  const std::int64_t widest = offsets.back();
  const auto count = static_cast<std::int64_t>(offsets.size());
  return {nonzeros, widest, count, std::move(offsets)};
}

Structure structure_from(const std::vector<std::uint8_t>& occupied, double nonzeros) {
  std::vector<std::int64_t> offsets{0};
  for (std::int64_t k = 1; k < std::ssize(occupied); ++k) {
    if (occupied[k] != 0) offsets.push_back(k);
  }
  return with_offsets(nonzeros, std::move(offsets));
}

double product_cost(Space space, Storage storage, std::int64_t rows, const Structure& structure) {
  const double extra = 16 * static_cast<double>(rows) + (space == Space::openmp ? 0 : 8e6);
  return matrix_bytes(storage, rows, structure) + (storage == Storage::csr ? extra : 0);
}

Storage choose_storage(Space space, Storage wanted, std::int64_t rows, const Structure& structure) {
  if (wanted != Storage::automatic) return wanted;
  // The full band moves twice the bytes of the half band for the same arithmetic, so never wins.
  const bool band = product_cost(space, Storage::half_band, rows, structure) <=
                    product_cost(space, Storage::csr, rows, structure);
  return band || structure.nonzeros > INT_MAX ? Storage::half_band : Storage::csr;
}

double solve_bytes(Space space, Storage storage, const SolverOptions& options, std::int64_t rows,
                   const Structure& structure, int right_hand_sides) {
  const auto n = static_cast<double>(rows);
  double preconditioner = 0;
  if (options.method == Method::cholesky) {
    preconditioner = band_bytes(space, rows, structure.half_bandwidth);
  } else if (options.method == Method::direct || options.method == Method::factor) {
    preconditioner = 0;
  } else if (options.preconditioner == Preconditioning::amg) {
    preconditioner = (storage == Storage::csr ? 26 : 38) * structure.nonzeros +
                     260 * n;  // at the peak of its set-up
  } else if (options.preconditioner == Preconditioning::ic0 ||
             options.preconditioner == Preconditioning::ilu0) {
    preconditioner = 20 * structure.nonzeros + 32 * n;
  } else if (options.preconditioner == Preconditioning::jacobi) {
    preconditioner = 8 * n;
  }
  double vectors = 5.0 * right_hand_sides + 1;  // b, x, r, p and q, and the diagonal
  if (options.method == Method::minres) vectors = 2.0 * right_hand_sides + 11;
  if (options.method == Method::gmres)
    vectors = 2.0 * right_hand_sides + 8 + std::min<double>(options.restart, n);
  const double copies = options.precision == Precision::mixed ? 1.5 : 1;
  const double rest = copies * matrix_bytes(storage, rows, structure) + 8 * n * vectors;
  const bool goes_to_host = options.method == Method::cholesky && space != Space::openmp &&
                            !has_room(space, rest + preconditioner, {});
  return rest + (goes_to_host ? 0 : preconditioner);
}

}  // namespace sheaf::detail
