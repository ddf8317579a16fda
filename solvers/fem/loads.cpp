#include "sheaf/solvers/fem/detail/loads.hpp"

#include <algorithm>
#include <numbers>

#include "sheaf/solvers/eigen/detail/small_dense.hpp"

namespace sheaf::detail {
namespace {

/// A field from its value at one point.
template <class At>
Field field_of(At at) {
  return {[at](std::span<const double> points, double, std::span<double> values) {
            for (std::int64_t p = 0; p < std::ssize(values); ++p)
              values[p] = at(point_of(points, p));
          },
          false};
}

/// coefficient * (ambient - datum)
Field inflow(const Convection& convection, double datum) {
  const auto& [coefficient, ambient] = convection;
  if (!coefficient.function && !ambient.function)
    return coefficient.constant * (ambient.constant - datum);
  const auto product = [&convection, datum](std::span<const double> points, double time,
                                            std::span<double> values) {
    std::ranges::transform(evaluate(convection.coefficient, points, time),
                           evaluate(convection.ambient, points, time), values.begin(),
                           [datum](double h, double outside) { return h * (outside - datum); });
  };
  return {product, coefficient.changes_in_time || ambient.changes_in_time};
}

/// Its arm from the centroid, and its value. Both are zero for a boundary without one.
std::pair<Point, Point> remote_force(const Boundary& given, const Point& centroid, double time) {
  Point arm{};
  Point force{};
  for (std::size_t d = 0; d < given.point.size(); ++d) {
    arm[d] = given.point[d] - centroid[d];
    force[d] = evaluate(given.force[d], centroid, time)[0];
  }
  return {arm, force};
}

/// The w for which tractions w x (x - centroid) have this moment. None has one about a straight
/// line.
std::optional<Point> twist_for(const std::array<double, 9>& inertia, const Point& moment,
                               double size) {
  SmallDense axes(3, 3);
  axes.values.assign(inertia.begin(), inertia.end());
  const std::vector<double> values = diagonalize(axes);
  Point twist{};
  for (int k = 0; k < 3; ++k) {
    const Point axis = point_of(axes.values, k);
    if (values[k] > 1e-12 * values[2] && values[2] > 0) {
      twist = plus(twist, axis, dot(axis, moment) / values[k]);
    } else if (std::abs(dot(axis, moment)) > 1e-6 * size) {
      return {};
    }
  }
  return twist;
}

}  // namespace

template <class Exec>
Loads<Exec>::Loads(Continuum<Exec>& body, const Subdomain& part,
                   const std::vector<std::vector<Patch>>& boundaries)
    : body_(body),
      mesh_(body.mesh),
      problem_(body.problem),
      part_(part),
      components_(components_of(problem_.physics)),
      linear_(!is_nonlinear(problem_)),
      sides_(boundaries.size()),
      spreads_(boundaries.size()) {
  for (int b = 0; b < std::ssize(boundaries); ++b) {
    const Boundary& boundary = problem_.boundaries[b];
    const bool attached = !boundary.spring.empty() || boundary.mass > 0;
    if (!boundary.loaded() && !attached) continue;
    for (const Patch& patch : boundaries[b])
      sides_[b].push_back(
          {mesh_.add_cells(patch.element, part.local_cells(patch, b)), patch.outward});
    if (boundary.convection)
      (void)integral(b, not_negative(boundary.convection->coefficient, b));  // to check it
    spreads_[b].centroid = point_of(part.whole().points, boundaries[b][0].nodes[0]);
    if (attached || !boundary.force.empty() || !boundary.moment.empty()) measure_up(b);
  }
  choose({});
}

template <class Exec>
double Loads<Exec>::integral(std::size_t boundary, const Field& field) {
  double sum = 0;
  for (const Side& side : sides_[boundary])
    sum += add_load(mesh_, side.cells, {field, 0, 1}, {nullptr, 1, 0})[0];
  return reduced(part_.nodes.communicator(), Reduce::sum, sum);
}

template <class Exec>
void Loads<Exec>::measure_up(std::size_t boundary) {
  Spread& spread = spreads_[boundary];
  spread.measure = integral(boundary, 1);
  if (!(spread.measure > 0))
    throw FemError(FemError::Part::boundary, static_cast<int>(boundary),
                   "it has no area, so a total cannot be spread over it");
  if (problem_.boundaries[boundary].moment.empty() && problem_.boundaries[boundary].point.empty())
    return;
  for (int d = 0; d < 3; ++d) {
    const double guess = spread.centroid[d];
    spread.centroid[d] +=
        integral(boundary, field_of([=](const Point& x) { return x[d] - guess; })) / spread.measure;
  }
  for (int e = 0; e < 9; ++e) {
    spread.inertia[e] =
        integral(boundary, field_of([e, centroid = spread.centroid](const Point& x) {
                   const Point arm = minus(x, centroid);
                   return (e % 4 == 0 ? dot(arm, arm) : 0) - arm[e / 3] * arm[e % 3];
                 }));
  }
}

template <class Exec>
void Loads<Exec>::choose(const LoadChoice& choice) {
  choice_ = choice;
  const BodyLoads& common = problem_.loads;
  const BodyLoads& own = choice.load_case == nullptr ? common : choice.load_case->loads;
  gravity_ = own.gravity.empty() ? &common.gravity : &own.gravity;
  rotation_ = own.rotation ? &*own.rotation : common.rotation ? &*common.rotation : nullptr;
  if (linear_) body_.set_temperature(temperature(), part_);
}

template <class Exec>
const NodalField* Loads<Exec>::temperature() const {
  if (choice_.imaginary) return nullptr;
  const auto& own =
      choice_.load_case == nullptr ? heat_solution : choice_.load_case->loads.temperature;
  for (const std::optional<NodalField>* given :
       {&own, &problem_.loads.temperature, &heat_solution}) {
    if (*given) return &**given;
  }
  return nullptr;
}

template <class Exec>
bool Loads<Exec>::change_in_time() const {
  const auto changes = [](const std::vector<Field>& fields) {
    return std::ranges::any_of(fields, &Field::changes_in_time);
  };
  return changes(*gravity_) ||
         std::ranges::any_of(problem_.materials, changes, &Material::source) ||
         std::ranges::any_of(problem_.nodal_loads, &Field::changes_in_time, &NodalLoad::scale) ||
         std::ranges::any_of(problem_.boundaries, [&](const Boundary& b) {
           return changes(b.traction) || changes(b.force) || changes(b.moment) ||
                  changes(b.source) || (b.pressure && b.pressure->changes_in_time) ||
                  (b.convection && b.convection->ambient.changes_in_time);
         });
}

template <class Exec>
double Loads<Exec>::share_of(const Boundary& boundary, const Field& field) const {
  if (boundary.load_case.empty()) return factor_of(field, true);
  return choice_.load_case != nullptr && boundary.load_case == choice_.load_case->name ? 1 : 0;
}

template <class Exec>
const Axis* Loads<Exec>::spin(double& square) const {
  if (rotation_ == nullptr) return nullptr;
  const bool common = choice_.load_case == nullptr || !choice_.load_case->loads.rotation;
  square = rotation_->speed * rotation_->speed * factor_of({}, common);
  return &rotation_->axis;
}

template <class Exec>
double Loads<Exec>::share_of_phase(double phase) const {
  const double angle = phase * std::numbers::pi / 180;
  const double share = choice_.imaginary ? std::sin(angle) : std::cos(angle);
  return std::abs(share) < 1e-15 ? 0 : share;
}

/// Loads per volume follow a reduced mass, so that a weight is the mass times gravity.
template <class Exec>
int Loads<Exec>::points_for(const Cells& cells) const {
  if (problem_.analysis.mass != MassMatrix::reduced || cells.dimension < mesh_.dimension) return 0;
  for (int m = 0; m < std::ssize(problem_.materials); ++m) {
    if (formulation_of(problem_, m, cells.element) != Formulation::reduced) return 0;
  }
  return 2;
}

/// The weight, and the centrifugal force.
template <class Exec>
void Loads<Exec>::add_inertial(const Cells& cells, const Field& density, double scale,
                               const Adder& add) const {
  for (int c = 0; c < std::ssize(*gravity_); ++c) {
    const Field& pull = (*gravity_)[c];
    add(cells, density * pull, scale * factor_of(pull, gravity_ == &problem_.loads.gravity), c);
  }
  double square = 0;
  for (int c = 0; spin(square) != nullptr && c < components_; ++c) {
    const Field away = field_of([c, axis = rotation_->axis](const Point& x) {
      const Point arm = minus(x, axis.point);
      return plus(arm, axis.direction,
                  -dot(arm, axis.direction) / dot(axis.direction, axis.direction))[c];
    });
    add(cells, density * away, scale * square, c);
  }
}

/// As tractions that grow evenly from the centroid, which is how a beam carries it.
template <class Exec>
void Loads<Exec>::add_moment(std::size_t boundary, double time, const Adder& add) const {
  const Boundary& given = problem_.boundaries[boundary];
  if (given.moment.empty() && given.point.empty()) return;
  const Point centroid = spreads_[boundary].centroid;
  Point moment{};
  for (std::size_t k = 0; k < given.moment.size(); ++k)
    moment[3 - given.moment.size() + k] =
        evaluate(given.moment[k], centroid, time)[0] * share_of(given, given.moment[k]);
  auto [arm, force] = remote_force(given, centroid, time);
  for (std::size_t c = 0; c < given.point.size(); ++c) force[c] *= share_of(given, given.force[c]);
  const std::optional<Point> twist =
      twist_for(spreads_[boundary].inertia, plus(moment, cross(arm, force)),
                length(moment) + length(arm) * length(force));
  if (!twist) {
    throw FemError(
        FemError::Part::boundary, static_cast<int>(boundary),
        "a point, or a straight line about itself, cannot carry this moment; put it on a surface");
  }
  for (const Side& side : sides_[boundary]) {
    for (int c = 0; c < components_; ++c)
      add(side.cells,
          field_of([=, w = *twist](const Point& x) { return cross(w, minus(x, centroid))[c]; }), 1,
          c);
  }
}

template <class Exec>
std::array<double, 9> Loads<Exec>::remote_moments(std::size_t boundary) const {
  const Boundary& given = problem_.boundaries[boundary];
  std::array<double, 9> moments{};
  if (given.point.empty()) return moments;
  const auto& [measure, centroid, inertia] = spreads_[boundary];
  const auto [arm, force] = remote_force(given, centroid, 0);
  const Point twist =
      twist_for(inertia, cross(arm, force), length(arm) * length(force)).value_or(Point{});
  for (int d = 0; d < 3; ++d) {
    Point second = plus({}, point_of(inertia, d), -1);  // the integral of r times r[d]
    second[d] += (inertia[0] + inertia[4] + inertia[8]) / 2;
    for (int c = 0; c < 3; ++c) moments[3 * c + d] = force[c] * arm[d] - cross(twist, second)[c];
  }
  return moments;
}

template <class Exec>
void Loads<Exec>::add_nodal(double time, double weight, const Vector<Exec>& f, Point& total) const {
  if (problem_.nodal_loads.empty()) return;
  std::vector<double> forces(f.size());
  for (const auto& [terms, scale, phase] : problem_.nodal_loads) {
    std::vector<double> points;
    for (const NodeTerm& term : terms)
      std::ranges::copy(point_of(part_.whole().points, term.node), std::back_inserter(points));
    const std::vector<double> scales = evaluate(scale, points, time);
    for (std::size_t k = 0; k < terms.size(); ++k) {
      const std::int64_t node = part_.local(terms[k].node);
      if (node < 0 || node >= part_.nodes.own()) continue;
      const double force =
          terms[k].weight * scales[k] * share_of_phase(phase) * factor_of(scale, true);
      forces[node * components_ + terms[k].component] += force;
      total[terms[k].component] += force;
    }
  }
  blend(mesh_.exec, 1, f, weight, upload(mesh_.exec, "sheaf::Fem::load", forces), f);
  mesh_.exec.fence();
}

template <class Exec>
void Loads<Exec>::add(double time, double weight, double level, const Vector<Exec>& f,
                      FemResult& result) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::loads");
  const Communicator& comm = part_.nodes.communicator();
  const auto adder = [&](Point& total, double phase) -> Adder {
    return [&, share = share_of_phase(phase)](const Cells& cells, const Field& field, double scale,
                                              int component) {
      if (share == 0 || scale == 0) return;
      total = plus(total,
                   add_load(mesh_, cells, {field, time, weight * scale * share, points_for(cells)},
                            {f.data(), components_, component}),
                   1 / weight);
    };
  };
  result.source = {};
  const Adder to_body = adder(result.source, 0);
  for (const int b : body_.blocks()) {
    const int material = body_.block_materials[b];
    const std::vector<Field>& source = problem_.materials[material].source;
    for (int c = 0; c < std::ssize(source); ++c)
      to_body(mesh_.blocks[b], source[c], problem_.thickness * factor_of(source[c], true), c);
    if (!gravity_->empty() || rotation_ != nullptr)
      add_inertial(mesh_.blocks[b], inertia_of(problem_, material, "gravity or rotation"),
                   problem_.thickness, to_body);
  }
  if (linear_ && body_.heated()) body_.add_forces({}, -weight, f);
  add_nodal(time, weight, f, result.source);

  result.boundaries.assign(sides_.size(), {});
  for (std::size_t b = 0; b < sides_.size(); ++b) {
    const Boundary& boundary = problem_.boundaries[b];
    if (sides_[b].empty()) continue;
    const Adder to_side = adder(result.boundaries[b].load, boundary.phase);
    for (const auto& [cells, outward] : sides_[b]) {
      const auto add_own = [&, &on = cells](const Field& field, double scale, int component) {
        to_side(on, field, scale * share_of(boundary, field), component);
      };
      for (const auto* each : {&boundary.traction, &boundary.source}) {
        for (int c = 0; c < std::ssize(*each); ++c) add_own((*each)[c], depth(cells), c);
      }
      for (int c = 0; c < std::ssize(boundary.force); ++c)
        add_own(boundary.force[c], 1 / measure(b), c);
      if (boundary.pressure && !problem_.large_deflection)
        add_own(*boundary.pressure, -outward * depth(cells), -1);
      if (boundary.convection && linear_)
        add_own(inflow(*boundary.convection, level), depth(cells), 0);
      if (boundary.mass > 0)
        add_inertial(cells, boundary.mass, 1 / measure(b), adder(result.boundaries[b].load, 0));
    }
    if (boundary.load_case.empty() || share_of(boundary, {}) != 0) add_moment(b, time, to_side);
    reduce_all(comm, Reduce::sum, result.boundaries[b].load);
  }
  reduce_all(comm, Reduce::sum, result.source);
}

template <class Exec>
void Loads<Exec>::add_responses(double time, const Vector<Exec>& u, FemResult& result) {
  Vector<Exec> weights;
  const auto weighted = [&](std::size_t b, const Field& field, int component, bool deep) {
    if (!weights.is_allocated())
      weights = allocate<double>(mesh_.exec, "sheaf::Fem::weights", u.size());
    fill(mesh_.exec, weights, 0);
    for (const Side& side : sides_[b])
      add_load(mesh_, side.cells, {field, time, deep ? depth(side.cells) : 1},
               {weights.data(), components_, component});
    return inner_product(mesh_.exec, weights, u, part_.nodes);
  };
  for (std::size_t b = 0; b < sides_.size(); ++b) {
    const Boundary& boundary = problem_.boundaries[b];
    BoundaryResult& totals = result.boundaries[b];
    if (boundary.convection && linear_)
      totals.load[0] -= weighted(b, boundary.convection->coefficient, 0, true);
    for (int c = 0; c < std::ssize(boundary.spring); ++c) {
      const double stiffness = boundary.spring[c] / measure(b);
      totals.reaction[c] -= stiffness * weighted(b, 1, c, false);
      for (int d = 0; d < 3; ++d) {
        const Field lever = field_of([=](const Point& x) { return rigid_shares(x, c)[3 + d]; });
        if (d != c) totals.reaction_moment[d] -= stiffness * weighted(b, lever, c, false);
      }
    }
  }
}

template class Loads<Instance>;

}  // namespace sheaf::detail
