#pragma once

namespace sheaf {

enum class EigenMethod {
  automatic,
  lobpcg,   ///< In the space, with multigrid where A allows it. Not for Which::nearest.
  lanczos,  ///< Shifted and inverted, on a sparse factor whose inertia confirms the count.
  dense,    ///< LAPACK, on the whole matrix.
};

}  // namespace sheaf
