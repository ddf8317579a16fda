#pragma once

// A mesh that no rank holds whole. All ranks call the functions that take a communicator.

#include <optional>

#include "sheaf/kernels/communicator.hpp"
#include "sheaf/solvers/fem/problem.hpp"

namespace sheaf {

/// Some cells of a mesh. Each cell of the body is in one part.
struct MeshPart {
  Mesh mesh;
  std::vector<std::int64_t> node_tags;  ///< Parts share the nodes whose tags are equal.
};

/// A brick of a box; nothing if the box has too few cells for the ranks. Throws as make_box does.
[[nodiscard]] std::optional<MeshPart> make_box_part(const Box& box, const Communicator& ranks);

/// This rank's part of a mesh that all of them hold, such as a coarse one that is to be refined.
[[nodiscard]] MeshPart part_of(const Mesh& whole, const Communicator& ranks);

/// The whole mesh, with its nodes in the order of their tags.
[[nodiscard]] Mesh join_parts(std::vector<MeshPart> parts);

struct SpreadOptions {
  int refinements = 0;
  // The nodes inside the body that node_at and add_boundary_group will be asked for.
  std::vector<std::array<double, 3>> positions;
  std::vector<Field> conditions;
};

/// From a part on each rank, a mesh for solve_fem. Each rank keeps its own cells and a layer
/// beyond, and all have the outline: the surface, the boundary groups and one cell of each block of
/// the body. Throws std::invalid_argument, or as `refine` does.
[[nodiscard]] Mesh spread_mesh(MeshPart part, const Communicator& ranks,
                               const SpreadOptions& options = {});

/// Whether a spread mesh will not do: for joints, a heat analysis that comes first, values by node,
/// or a condition on a region. The last is known only from the mesh, which may be left empty.
[[nodiscard]] bool needs_whole_mesh(const FemProblem& problem, const Mesh& mesh = {});

}  // namespace sheaf
