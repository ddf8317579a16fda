#pragma once

// Climbing a density to its maxima.

#include <cmath>

#include "sheaf/kernels/host/detail/triples.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf::detail {

struct Summit {
  Triple place{};
  double value = 0;  ///< As a Slope has it; 0 if there was nothing to climb.
  double scale = 0;  ///< In radians, about the deviation of the kernels there.
  bool reached = false;
  bool on_ridge = false;  ///< The density is level along one way.
};

/// What a climb may skip if another finishes it.
struct Shortcuts {
  double reach = 3;    ///< The chord beyond which samples may be left out.
  double near = 0;     ///< A shorter step of Newton's is the last. In units of the scale.
  double meeting = 0;  ///< Climbers in one cube of this side go on as one.
};

/// Off centre, so that no face lies along the equator or a meridian, where data gather.
inline std::array<std::int64_t, 3> cube_of(const Triple& p, double side) {
  const auto cell = [&](int d) { return std::llround(p[d] / side + 0.123); };
  return {cell(0), cell(1), cell(2)};
}

/// Where mean shift leads from each start.
std::vector<Summit> climb(const KdeEngine& engine, const KdeKernel& kernel,
                          std::span<const Triple> starts, const Shortcuts& shortcuts,
                          const Monitor& monitor);

}  // namespace sheaf::detail
