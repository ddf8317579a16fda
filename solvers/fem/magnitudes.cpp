// What a caller reads from a state: magnitudes, measures of stress, and values on the whole mesh.

#include <utility>

#include "sheaf/kernels/host/detail/first_touch.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/fem/detail/mesh_spread.hpp"

namespace sheaf {
namespace {

using Values = std::vector<double>;

double length(std::span<const double> v) { return std::hypot(v[0], v[1], v.size() > 2 ? v[2] : 0); }

/// One number for each node, from its `count` consecutive ones.
Values per_node(const Values& values, std::size_t count,
                double (*reduce)(std::span<const double>)) {
  Values result;
  detail::resize_on_threads(result, values.size() / count);
#pragma omp parallel for if (result.size() > 100000)
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = reduce(std::span(values).subspan(i * count, count));
  return result;
}

FemMagnitudes own_magnitudes(const FemState& state, Physics physics) {
  const int components = components_of(physics);
  if (state.values.size() * (components == 1 ? 3 : 6) != state.derived.size() * components)
    throw std::invalid_argument("the state is not of this physics");
  if (components == 1) return {state.values, per_node(state.derived, 3, length)};
  return {per_node(state.values, components, length), per_node(state.derived, 6, von_mises)};
}

}  // namespace

Values on_whole_mesh(const FemState& state, Values values, int width, const Communicator& ranks) {
  if (!state.piece) return values;
  const MeshPiece& piece = *state.piece;
  values.resize(static_cast<std::size_t>(piece.own_nodes) * width);
  values = detail::gathered(ranks, std::move(values), 0);
  const std::vector<int> nodes = detail::gathered(
      ranks, std::vector(piece.nodes.begin(), piece.nodes.begin() + piece.own_nodes), 0);
  Values whole(values.size());
  for (std::size_t k = 0; k < nodes.size(); ++k)
    std::copy_n(&values[k * width], width, &whole[std::int64_t{nodes[k]} * width]);
  return whole;
}

Values at_nodes_of(const Mesh& mesh, const FemState& state, Values values, int width,
                   const Communicator& ranks) {
  return mesh.spread ? mesh.spread->at_outline(values, width, 0)
                     : on_whole_mesh(state, std::move(values), width, ranks);
}

FemMagnitudes magnitudes_of(const FemState& state, Physics physics, const Communicator& ranks) {
  auto [field, derived] = own_magnitudes(state, physics);
  return {on_whole_mesh(state, std::move(field), 1, ranks),
          on_whole_mesh(state, std::move(derived), 1, ranks)};
}

FemPicture picture_of(const Mesh& mesh, const FemState& state, Physics physics,
                      const Communicator& ranks) {
  auto [field, derived] = own_magnitudes(state, physics);
  const std::int64_t own = state.piece ? state.piece->own_nodes : std::ssize(field);
  std::array ends{-std::ranges::min(std::span(field).first(own)),
                  std::ranges::max(std::span(field).first(own)),
                  std::ranges::max(std::span(derived).first(own))};
  detail::reduce_all(ranks, detail::Reduce::max, ends);
  Values unaveraged = state.sides.empty() ? Values() : derived;
  for (std::int64_t node = 0; node < own && !state.sides.empty(); ++node) {
    const int number = state.piece ? state.piece->nodes[node] : static_cast<int>(node);
    for (const MaterialSide& side :
         std::ranges::equal_range(state.sides, number, {}, &MaterialSide::node))
      unaveraged[node] =
          std::max(unaveraged[node],
                   components_of(physics) == 1 ? length(side.derived) : von_mises(side.derived));
  }
  const auto held = [&](Values& values) {
    return at_nodes_of(mesh, state, std::move(values), 1, ranks);
  };
  return {{held(field), held(derived)},
          state.sides.empty() ? Values() : held(unaveraged),
          0 - ends[0],
          ends[1],
          ends[2]};
}

const std::vector<CellBlock>& visible_faces(const Mesh& mesh, const FemResult& result) {
  return mesh.dimension() == 3 ? result.surface : mesh.spread ? mesh.spread->sketch : mesh.blocks;
}

/// By Jacobi's rotations, which keep their digits where two values are equal.
std::array<double, 3> principal_stresses(std::span<const double> stress) {
  std::array normal{stress[0], stress[1], stress[2]};
  std::array shear{stress[3], stress[4], stress[5]};  // shear[i] joins axes i and i + 1
  double size = 0;
  for (const double part : stress) size = std::max(size, std::abs(part));
  for (int turn = 0, idle = 0; turn < 30 && idle < 3; ++turn) {
    const int i = turn % 3;
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    idle = std::abs(shear[i]) > 1e-15 * size ? 0 : idle + 1;
    if (idle > 0) continue;
    const double theta = (normal[j] - normal[i]) / (2 * shear[i]);
    const double t = std::copysign(1.0, theta) / (std::abs(theta) + std::sqrt(theta * theta + 1));
    const double c = 1 / std::sqrt(t * t + 1);
    normal[i] -= t * shear[i];
    normal[j] += t * shear[i];
    shear[i] = 0;
    shear[k] = c * (shear[k] - t * std::exchange(shear[j], c * (shear[j] + t * shear[k])));
  }
  std::ranges::sort(normal, std::greater());
  return normal;
}

double von_mises(std::span<const double> stress) {
  const double normal =
      std::hypot(stress[0] - stress[1], stress[1] - stress[2], stress[2] - stress[0]);
  const double shear = std::hypot(stress[3], stress[4], stress[5]);
  return std::hypot(normal * std::sqrt(0.5), shear * std::sqrt(3.0), 0.0);
}

}  // namespace sheaf
