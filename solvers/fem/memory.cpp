#include "sheaf/solvers/fem/detail/memory.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/fem/detail/element.hpp"

namespace sheaf {
namespace detail {
namespace {

/// The mass, and the modes or load cases that are kept.
double modal_bytes(const MeshSize& size, const FemProblem& problem) {
  const int n = components_of(problem.physics);
  if (problem.analysis.type == AnalysisType::statics)
    return 128 * size.nodes * static_cast<double>(problem.load_cases.size());
  return 16 * size.pairs * n * n +
         16.0 * size.nodes * n * (problem.analysis.count + 3 * problem.analysis.harmonics);
}

/// The tangent beside the matrix that preconditions it, the states, and the material's history.
double nonlinear_bytes(const MeshSize& size, const FemProblem& problem) {
  if (!is_nonlinear(problem)) return 0;
  const int n = components_of(problem.physics);
  const bool yields = std::ranges::any_of(
      problem.materials, [](const Material& m) { return m.plasticity.has_value(); });
  return 24 * size.pairs * n * n +
         size.nodes * (100.0 * n + 200.0 * static_cast<double>(problem.load_steps.size())) +
         (yields ? 112 * size.references : 0);
}

/// The mesh, the cells around each node, the assembled matrix, and the larger of two stages: the
/// split of that matrix, or the solver's set-up.
double peak_bytes(const MeshSize& size, const BandWidths& bands, const FemProblem& problem,
                  const FemOptions& options) {
  const int n = components_of(problem.physics);
  const double entries = size.pairs * n * n;
  const Preconditioning kind = options.solver.preconditioner;
  const Method method = options.solver.method;
  const bool lean = method == Method::cholesky || method == Method::direct ||
                    method == Method::factor || kind == Preconditioning::none ||
                    kind == Preconditioning::jacobi;
  const double stored = 8 * size.nodes * n * bands.storage;
  const double splitting = 24 * entries + stored;
  const double solving = (lean ? 12 : 36) * entries + stored + 8 * size.nodes * n * bands.factor;
  return 8 * size.references + size.nodes * (32 + 100 * n) + std::max(splitting, solving) +
         (problem.time ? 12 * entries : 0) + modal_bytes(size, problem) +
         nonlinear_bytes(size, problem);
}

/// From the whole mesh's size, shared evenly among the ranks.
void require_share_fits(Space space, const MeshSize& whole, const FemProblem& problem,
                        const FemOptions& options) {
  const double ranks = options.communicator.size();
  const MeshSize own{whole.nodes / ranks, whole.references / ranks, whole.pairs / ranks};
  require_analysis_fits(space, own, {whole.nodes, 0, 0}, {}, problem, options);
}

}  // namespace

void MeshSize::add(Element element, double cells) {
  using enum Element;
  static const std::map<Element, std::pair<double, double>> nodes_and_pairs{
      {tri3, {0.5, 3.5}},  {tri6, {2, 23}},          {quad4, {1, 9}},       {quad8, {3, 47}},
      {quad9, {4, 64}},    {tet4, {1.0 / 6, 2.5}},   {hex8, {1, 27}},       {hex20, {4, 234}},
      {hex27, {8, 512}},   {tet10, {4.0 / 3, 38.3}}, {wedge6, {0.5, 10.5}}, {wedge15, {2.5, 115}},
      {wedge18, {4, 184}}, {pyramid5, {0.3, 5}},     {pyramid13, {2, 70}},  {pyramid14, {2.5, 90}}};
  const auto found = nodes_and_pairs.find(element);
  if (found == nodes_and_pairs.end()) return;  // such a body is refused for what it is
  nodes += cells * found->second.first;
  references += cells * nodes_of(element);
  pairs += cells * found->second.second;
}

MeshSize size_of(const Mesh& mesh) {
  MeshSize size;
  const int body = mesh.dimension();
  for (const CellBlock& block : mesh.blocks) {
    if (dimension_of(block.element) == body)
      size.add(block.element, static_cast<double>(block.cells()));
  }
  size.nodes = static_cast<double>(mesh.nodes());
  return size;
}

double require_analysis_fits(Space space, const MeshSize& own, const MeshSize& whole,
                             const BandWidths& bands, const FemProblem& problem,
                             const FemOptions& options) {
  const Communicator& comm = options.communicator;
  const int n = components_of(problem.physics);
  const double unknowns = std::round(whole.nodes * n);
  std::string what = "a problem of " +
                     (unknowns < 1e15 ? std::to_string(std::llround(unknowns)) : "over 1e15") +
                     " unknowns";
  const auto factor = std::llround(reduced(comm, Reduce::max, bands.factor));
  if (factor > 0) what += ", with a Cholesky factor " + std::to_string(factor) + " diagonals wide,";
  double bytes = reduced(comm, Reduce::max, peak_bytes(own, bands, problem, options));
  if (comm.size() > 1 && space == Space::openmp && whole.references > 0)
    bytes += 40 * whole.nodes + 4 * whole.references;
  require_memory(space, bytes, what, comm);
  if (own.pairs * n * n > INT_MAX)
    throw std::length_error(what + " has more matrix entries than CSR storage holds, 2147483647");
  return bytes;
}

double with_factor(const FemPlan& plan, double factor_bytes, const Communicator& comm) {
  const double matrix_and_mesh =
      (12.0 * static_cast<double>(plan.entries) + 200.0 * static_cast<double>(plan.unknowns));
  return factor_bytes == 0 ? plan.bytes : matrix_and_mesh / comm.size() + factor_bytes;
}

}  // namespace detail

void require_fem_fits(Space space, const Mesh& mesh, int refinements, const FemProblem& problem,
                      const FemOptions& options) {
  detail::MeshSize size;
  const int body = mesh.dimension();
  for (const CellBlock& block : mesh.blocks) {
    if (dimension_of(block.element) == body)
      size.add(block.element, std::ldexp(static_cast<double>(block.cells()), refinements * body));
  }
  if (refinements == 0) size = detail::size_of(mesh);
  detail::require_share_fits(space, size, problem, options);
}

void require_fem_fits(Space space, const Box& box, int refinements, const FemProblem& problem,
                      const FemOptions& options) {
  double cells = detail::reference(box.element).cell.cells_per_cube();
  for (const std::int64_t count : box.cells)
    cells *= std::ldexp(static_cast<double>(count), refinements);
  detail::MeshSize size;
  size.add(box.element, cells);
  detail::require_share_fits(space, size, problem, options);
}

}  // namespace sheaf
