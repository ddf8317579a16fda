// Cells that lock carry stresses that change sign from one cell to the next. Zienkiewicz and Zhu's
// (1987) estimate sees those, as the energy of each cell's stress less the average at its nodes.

#include <algorithm>
#include <numbers>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/fem/detail/advice.hpp"

namespace sheaf::detail {
namespace {

using Stress = std::array<double, 6>;

constexpr std::int64_t most_sampled_cells = 512;

/// Twice the strain energy per volume.
double energy(const Stress& s, const Material& material) {
  const double trace = s[0] + s[1] + s[2];
  double squares = 0;
  for (int c = 0; c < 6; ++c) squares += (c < 3 ? 1 : 2) * s[c] * s[c];
  const double nu = material.poisson_ratio;
  return ((1 + nu) * squares - nu * trace * trace) / material.youngs_modulus;
}

/// The derivatives of a cell's nodal vectors along the reference axes, at its node `at`. A plane
/// cell's third row and column are zero.
std::array<Point, 3> slopes(const Reference& element, const std::vector<Point>& vectors, int at) {
  std::array<Point, 3> along{};
  for (int axis = 0; axis < element.dimension; ++axis)
    along[axis] = element.map(vectors, element.nodes[at], axis);
  return along;
}

struct NodeStress {
  Stress stress{};
  double volume = 0;  ///< The Jacobian's magnitude.
};

NodeStress stress_at(const Reference& element, const std::vector<Point>& points,
                     const std::vector<Point>& displacements, int at, const Moduli& m) {
  std::array<Point, 3> dx = slopes(element, points, at);
  const std::array<Point, 3> du = slopes(element, displacements, at);
  if (element.dimension == 2) dx[2] = {0, 0, 1};
  const double determinant = dot(dx[0], cross(dx[1], dx[2]));
  std::array<Point, 3> gradient{};
  for (int axis = 0; axis < 3; ++axis) {
    const Point dual = cross(dx[(axis + 1) % 3], dx[(axis + 2) % 3]);
    for (int c = 0; c < 3; ++c) {
      for (int d = 0; d < 3; ++d) gradient[c][d] += du[axis][c] * dual[d] / determinant;
    }
  }
  const double trace = gradient[0][0] + gradient[1][1] + gradient[2][2];
  NodeStress result{{}, std::abs(determinant)};
  for (int d = 0; d < 3; ++d) {
    result.stress[d] =
        (d < element.dimension ? m.lambda : m.lambda_across) * trace + 2 * m.mu * gradient[d][d];
    result.stress[3 + d] = m.mu * (gradient[d][(d + 1) % 3] + gradient[(d + 1) % 3][d]);
  }
  return result;
}

/// Where materials meet, the stress really jumps. Empty if there is one material.
std::vector<bool> between_materials(const Mesh& mesh, const std::vector<int>& block_materials,
                                    std::size_t materials) {
  if (materials == 1) return {};
  std::vector<bool> between(mesh.nodes());
  std::vector<int> seen(mesh.nodes(), -1);
  for (std::size_t b = 0; b < mesh.blocks.size(); ++b) {
    if (block_materials[b] < 0) continue;
    for (const int node : mesh.blocks[b].nodes) {
      if (seen[node] >= 0 && seen[node] != block_materials[b]) between[node] = true;
      seen[node] = block_materials[b];
    }
  }
  return between;
}

/// The energy of the jumps in a cell's stress, and that of the stress.
std::array<double, 2> cell_energies(const Mesh& mesh, const CellBlock& block, std::int64_t cell,
                                    const FemState& state, const std::vector<bool>& left_out,
                                    const Material& material, const Moduli& moduli) {
  const Reference& element = reference(block.element);
  const std::span nodes(&block.nodes[cell * element.size()], element.size());
  std::vector<Point> displacements(nodes.size());
  for (std::size_t a = 0; a < nodes.size(); ++a) {
    std::copy_n(&state.values[std::int64_t{nodes[a]} * element.dimension], element.dimension,
                displacements[a].begin());
  }
  const std::vector<Point> points = cell_points(mesh, block, cell);
  std::array<double, 2> sums{};
  for (int a = 0; a < element.size(); ++a) {
    if (!left_out.empty() && left_out[nodes[a]]) continue;
    const auto [stress, volume] = stress_at(element, points, displacements, a, moduli);
    if (volume == 0) continue;
    Stress jump = stress;
    for (int c = 0; c < 6; ++c) jump[c] -= state.derived[6 * std::int64_t{nodes[a]} + c];
    sums[0] += volume * energy(jump, material);
    sums[1] += volume * energy(stress, material);
  }
  return sums;
}

double share_in_jumps(const Mesh& mesh, const std::vector<int>& block_materials,
                      const FemProblem& problem, const FemState& state, const Communicator& comm) {
  const std::vector<bool> left_out =
      between_materials(mesh, block_materials, problem.materials.size());
  const std::vector<Moduli> moduli = moduli_of(problem);
  const std::int64_t step = 1 + mesh.cells() / most_sampled_cells;
  std::array<double, 2> sums{};
  for (std::size_t b = 0; b < mesh.blocks.size(); ++b) {
    const int m = block_materials[b];
    const std::int64_t cells = m < 0 ? 0 : mesh.blocks[b].cells();
    for (std::int64_t first = 0; first < cells; first += step) {
      // One cell of each run, at a place that no regular mesh repeats.
      const auto run = static_cast<double>(std::min(step, cells - first));
      const double place = std::fmod(static_cast<double>(first) * std::numbers::phi, 1.0);
      const auto energies =
          cell_energies(mesh, mesh.blocks[b], first + static_cast<std::int64_t>(place * run), state,
                        left_out, problem.materials[m], moduli[m]);
      for (int k = 0; k < 2; ++k) sums[k] += run * energies[k];
    }
  }
  reduce_all(comm, Reduce::sum, sums);
  return sums[0] / sums[1];
}

}  // namespace

void check_locking(const Mesh& mesh, const std::vector<int>& block_materials,
                   const FemProblem& problem, const FemState& state, bool plain,
                   const Communicator& comm, FemResult& result) {
  const Element face = result.surface.front().element;  // all ranks know it
  if (components_of(problem.physics) == 1 || reference(face).order > 1) return;
  bool enhanced = true;
  bool could_be = false;
  for (const CellBlock& block : mesh.blocks) {
    if (dimension_of(block.element) != dimension_of(face) + 1) continue;
    const bool fits = block.element == Element::quad4 || block.element == Element::hex8;
    could_be |= fits;
    enhanced &= fits;
  }
  const auto full = [](const Material& m) {
    return m.formulation == Formulation::full || m.formulation == Formulation::reduced;
  };
  if (enhanced && std::ranges::none_of(problem.materials, full)) return;
  const std::string cure =
      std::string(dimension_of(face) == 1 ? "tri6, quad8 or quad9 cells"
                                          : "tet10, hex20 or hex27 cells") +
      (could_be && std::ranges::any_of(problem.materials, full) ? ", or 'formulation: enhanced'"
                                                                : "");
  const double share = plain ? share_in_jumps(mesh, block_materials, problem, state, comm)
                             : std::pow(state.discretization_error, 2);
  const double ratio =
      std::ranges::max(problem.materials, {}, &Material::poisson_ratio).poisson_ratio;
  if (ratio >= 0.47 && problem.physics != Physics::plane_stress) {
    result.notes.push_back({"locking", "cells of the first order lock at a Poisson ratio of " +
                                           describe_number(ratio) +
                                           ", so displacements may be far too small and stresses "
                                           "wrong; use " +
                                           cure});
  } else if (share > 0.15) {
    result.notes.push_back(
        {"locking", "cells of the first order lock in bending, or are too few: " +
                        std::to_string(std::lround(100 * std::min(share, 1.0))) +
                        "% of the strain energy is in jumps of the stress from cell to cell, so "
                        "the body is too stiff; use " +
                        cure});
  }
}

}  // namespace sheaf::detail
