#pragma once

#include "sheaf/solvers/fem/mesh.hpp"

namespace sheaf::detail {

/// Throws std::length_error unless a mesh of these sizes fits its indices and the host's memory.
/// `references` is the number of cells times their nodes.
void require_mesh_fits(double nodes, double references);

/// Throws std::invalid_argument unless every index is in range and every coordinate finite.
void check_indices(const Mesh& mesh);

}  // namespace sheaf::detail
