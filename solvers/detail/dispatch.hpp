#pragma once

#include <stdexcept>

#include "sheaf/kernels/detail/space.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf::detail {

/// Calls work(exec) with an instance of the named space: the one place where a run-time choice
/// becomes a type.
template <class Work>
auto dispatch(Space space, const Work& work) {
#ifdef SHEAF_ENABLE_CUDA
  if (space == Space::cuda) return work(Kokkos::Cuda{});
#endif
  if (space != Space::openmp) {
    throw std::invalid_argument("this build of sheaf has no " + to_string(space) + " space");
  }
  return work(Kokkos::OpenMP{});
}

template <class Exec>
inline constexpr Space space_of = is_host<Exec> ? Space::openmp : Space::cuda;

}  // namespace sheaf::detail
