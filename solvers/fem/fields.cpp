#include <utility>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf {
namespace {

using Values = std::vector<double>;

double length(std::span<const double> v) { return std::hypot(v[0], v[1], v.size() > 2 ? v[2] : 0); }

/// One number for each node, from its `count` consecutive ones.
Values per_node(const Values& values, std::size_t count,
                double (*reduce)(std::span<const double>)) {
  Values result(values.size() / count);
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = reduce(std::span(values).subspan(i * count, count));
  return result;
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

FemMagnitudes magnitudes_of(const FemState& state, Physics physics, const Communicator& ranks) {
  const int components = components_of(physics);
  if (state.values.size() * (components == 1 ? 3 : 6) != state.derived.size() * components)
    throw std::invalid_argument("the state is not of this physics");
  const auto whole = [&](Values own) { return on_whole_mesh(state, std::move(own), 1, ranks); };
  if (components == 1) return {whole(state.values), whole(per_node(state.derived, 3, length))};
  return {whole(per_node(state.values, components, length)),
          whole(per_node(state.derived, 6, von_mises))};
}

Field operator*(const Field& a, const Field& b) {
  if (!a.function && !b.function) return a.constant * b.constant;
  return {[a, b](std::span<const double> points, double time, std::span<double> values) {
            std::ranges::transform(detail::evaluate(a, points, time),
                                   detail::evaluate(b, points, time), values.begin(),
                                   std::multiplies());
          },
          a.changes_in_time || b.changes_in_time};
}

std::vector<double> detail::evaluate(const Field& field, std::span<const double> points,
                                     double time) {
  std::vector<double> values(points.size() / 3, field.constant);
  if (field.function) field.function(points, time, values);
  return values;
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
