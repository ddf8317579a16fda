#pragma once

// How a solve ended, in words.

#include <string>

#include "sheaf/solvers/linear/options.hpp"
#include "sheaf/solvers/note.hpp"

namespace sheaf::detail {

[[nodiscard]] inline bool is_iteration(Method method) {
  return method == Method::cg || method == Method::minres || method == Method::gmres;
}

[[nodiscard]] inline bool is_choice(Method method) {
  return method == Method::automatic || method == Method::factor;
}

/// Whether it takes any matrix, and may make a sparse factor.
[[nodiscard]] inline bool may_factor_sparse(Method method) {
  return method == Method::direct || is_choice(method);
}

[[nodiscard]] inline bool may_coarsen(const SolverOptions& options) {
  return options.preconditioner == Preconditioning::amg &&
         (is_iteration(options.method) || options.method == Method::automatic);
}

/// For a solve whose set-up failed.
[[nodiscard]] inline MethodFacts as_asked(const SolverOptions& options) {
  return {options.method,
          is_iteration(options.method) ? options.preconditioner : Preconditioning::none};
}

/// Why a solve did not converge, and what may help; empty if it did.
std::string explain(const CgResult& result, const SolverOptions& options, const MethodFacts& ran);

Notes notes_on(const CgResult& result, const SolverOptions& options, const MethodFacts& ran,
               const PreconditionerFacts& facts);

}  // namespace sheaf::detail
