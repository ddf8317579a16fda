#include "sheaf/solvers/fem/fem.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/engine.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf {
namespace {

std::shared_ptr<const Mesh> borrowed(const Mesh& mesh) { return {std::shared_ptr<void>(), &mesh}; }

}  // namespace

Mesh make_mesh(Array<const double> points, Element element, Array<const int> cells) {
  detail::require(points.columns() == 2 || points.columns() == 3,
                  "a point has two or three coordinates", static_cast<double>(points.columns()));
  if (cells.columns() != nodes_of(element)) {
    throw std::invalid_argument("a " + to_string(element) + " cell has " +
                                std::to_string(nodes_of(element)) + " nodes, not " +
                                std::to_string(cells.columns()));
  }
  Mesh mesh;
  mesh.points.resize(3 * points.rows());
  copy_array(points, Array<double>(mesh.points.data(), points.shape(), {3, 1}));
  mesh.blocks.push_back({element, to_vector(cells.transposed()), {}, {}});
  for (const int node : mesh.blocks[0].nodes)
    detail::require(node >= 0 && node < points.rows(), "a cell's nodes must be rows of the points",
                    node);
  return mesh;
}

TimeStepping make_time_stepping(double end, double step, Notes& notes) {
  detail::require(end > 0 && step > 0, "the end and the step must be positive");
  const double ratio = end / step;
  const double steps = std::max(1.0, std::ceil(ratio * (1 - 1e-9)));
  if (!(steps <= 1e9))
    throw std::invalid_argument(detail::describe_number(steps) +
                                " steps are more than the limit of 1e9");
  if (steps > ratio * (1 + 1e-9)) {
    notes.push_back({"shortened_step", "the time step is shortened to " +
                                           detail::describe_number(end / steps) +
                                           ", to divide the end"});
  }
  TimeStepping time;
  time.end = end;
  time.steps = static_cast<int>(steps);
  time.output_every = static_cast<int>(std::ceil(steps / 100));
  return time;
}

FemModel::FemModel(Space space, Mesh mesh, const FemProblem& problem, const FemOptions& options)
    : engine_(detail::make_fem_engine(space, std::make_shared<const Mesh>(std::move(mesh)), problem,
                                      options)) {}
FemModel::FemModel(FemModel&& other) noexcept = default;
FemModel& FemModel::operator=(FemModel&& other) noexcept = default;
FemModel::~FemModel() = default;

const Mesh& FemModel::mesh() const { return engine_->mesh(); }
const FemPlan& FemModel::plan() const { return engine_->plan(); }
SparseArrays FemModel::stiffness(double time) { return engine_->stiffness(time); }
SparseArrays FemModel::mass() { return engine_->mass(); }
Array<const double> FemModel::load(double time) { return engine_->load(time); }
FixedUnknowns FemModel::fixed(double time) const { return engine_->fixed(time); }
FemResult FemModel::solve(const Monitor& monitor) { return engine_->solve(monitor, false); }

FemPlan plan_fem(Space space, const Mesh& mesh, const FemProblem& problem,
                 const FemOptions& options) {
  return detail::make_fem_engine(space, borrowed(mesh), problem, options)->full_plan();
}

FemResult solve_fem(Space space, const Mesh& mesh, const FemProblem& problem,
                    const FemOptions& options, const Monitor& monitor) {
  detail::report(monitor, "set up", 0);
  return detail::make_fem_engine(space, borrowed(mesh), problem, options)->solve(monitor, true);
}

}  // namespace sheaf
