#pragma once

// Files that include Kokkos use no designated initialisers: in templates, nvcc 13.0 drops the
// designators and fills the members in order.

#include <cstdint>
#include <type_traits>

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>

namespace sheaf::detail {

#ifdef SHEAF_SPACE
/// The execution space that this translation unit is being compiled for.
using Instance = Kokkos::SHEAF_SPACE;
#endif

using Host = Kokkos::OpenMP;

template <class Exec>
inline constexpr bool is_host = std::is_same_v<typename Exec::memory_space, Kokkos::HostSpace>;

/// Passes a kernel's functor as an argument. Larger functors would otherwise go through constant
/// memory, which waits for the previous kernel and cannot be recorded in a graph.
using LightWeight = Kokkos::Experimental::WorkItemProperty::HintLightWeight_t;

template <class Exec>
using Range = Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::int64_t>, LightWeight>;

template <class Exec>
using Teams = Kokkos::TeamPolicy<Exec, LightWeight>;

template <class Exec>
using Team = typename Teams<Exec>::member_type;

KOKKOS_INLINE_FUNCTION constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

}  // namespace sheaf::detail
