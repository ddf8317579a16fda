#include <stdexcept>

#include "sheaf/kernels/sparse/detail/mumps.hpp"

namespace sheaf::detail {

struct Mumps::State {};

bool Mumps::built_in() { return false; }

Mumps::Mumps(const Communicator&, std::int64_t, Pivoting) {
  throw std::invalid_argument(
      "this build of sheaf has no MUMPS, which a sparse factor needs; run scripts/setup and build "
      "again");
}

// No object exists on which to call these.
Mumps::~Mumps() = default;
bool Mumps::analyse(const Triplets&, std::span<const int>, int, bool) { return false; }
FactorSize Mumps::size() const { return {}; }
bool Mumps::factor(const Triplets&) { return false; }
std::int64_t Mumps::negative_pivots() const { return 0; }
void Mumps::solve(double*, int, bool) {}

}  // namespace sheaf::detail
