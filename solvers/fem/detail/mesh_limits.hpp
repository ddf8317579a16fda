#pragma once

#include "sheaf/kernels/communicator.hpp"
#include "sheaf/solvers/fem/mesh.hpp"

namespace sheaf::detail {

/// Throws std::length_error unless a mesh of these sizes fits its indices and the host's memory.
/// `references` is the number of cells times their nodes.
void require_mesh_fits(double nodes, double references);

/// Throws std::invalid_argument unless every index is in range and every coordinate finite. Ranks
/// that hold the same mesh share the work.
void check_indices(const Mesh& mesh, const Communicator& comm = {});

}  // namespace sheaf::detail
