#include "sheaf/solvers/fem/detail/laws.hpp"

#include <algorithm>
#include <numbers>
#include <set>
#include <utility>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/rows.hpp"

namespace sheaf {

std::array<detail::Point, 3> Axes::at(const detail::Point& point) const {
  using namespace detail;
  const auto across = [](const Point& a, const Point& b) { return plus(a, b, -dot(a, b)); };
  if (!cylinder) {
    const Point x = unit(first);
    const Point y = across(second, x);
    require(length(y) > 1e-9 * length(second), "axes need two directions that are not parallel");
    return {x, unit(y), cross(x, unit(y))};
  }
  require(length(cylinder->direction) > 0, "an axis needs a direction that is not zero");
  const Point z = unit(cylinder->direction);
  const Point arm = minus(point, cylinder->point);
  Point radial = across(arm, z);
  if (!(length(radial) > 1e-12 * length(arm)))  // on the axis, any direction will do
    radial = across(std::abs(z[0]) < 0.7 ? Point{1, 0, 0} : Point{0, 1, 0}, z);
  return {unit(radial), cross(z, unit(radial)), z};
}

namespace detail {
namespace {

using Matrix = std::array<std::array<double, 6>, 6>;

constexpr std::array<std::array<int, 2>, 6> index_pairs{
    {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}}};

/// Inverts some rows and columns by sweeping them, and clears the rest. Returns whether they are
/// positive definite.
bool invert_part(Matrix& m, std::initializer_list<int> part) {
  Matrix a{};
  for (const int i : part) {
    for (const int j : part) a[i][j] = m[i][j];
  }
  for (const int k : part) {
    const double pivot = a[k][k];
    if (!(pivot > 1e-14 * std::abs(m[k][k]))) return false;
    a[k][k] = 1;
    for (double& entry : a[k]) entry /= pivot;
    for (const int i : part) {
      if (i == k) continue;
      const double factor = std::exchange(a[i][k], 0);
      for (const int j : part) a[i][j] -= factor * a[k][j];
    }
  }
  m = a;
  return true;
}

/// t m t'
Matrix turned(const Matrix& t, const Matrix& m) {
  Matrix half{};
  Matrix whole{};
  for (int e = 0; e < 216; ++e) half[e / 36][e % 6] += t[e / 36][e / 6 % 6] * m[e / 6 % 6][e % 6];
  for (int e = 0; e < 216; ++e)
    whole[e / 36][e / 6 % 6] += half[e / 36][e % 6] * t[e / 6 % 6][e % 6];
  return whole;
}

/// Takes strains, or with `vectors` gradients, from the axes to x, y and z.
Matrix turning(const std::array<Point, 3>& q, bool vectors) {
  Matrix t{};
  for (int row = 0; row < (vectors ? 3 : 6); ++row) {
    for (int column = 0; column < (vectors ? 3 : 6); ++column) {
      const auto [i, j] = index_pairs[row];
      const auto [a, b] = index_pairs[column];
      t[row][column] =
          vectors ? q[a][i] : (q[a][i] * q[b][j] + q[b][i] * q[a][j]) / (row < 3 ? 2 : 1);
    }
  }
  return t;
}

/// A material's properties at some points.
class Sampled {
 public:
  Sampled(const FemProblem& problem, int index, std::span<const double> points,
          const Temperatures& temperatures)
      : physics_(problem.physics),
        material_(problem.materials[index]),
        index_(index),
        points_(points) {
    for (const auto& [property, fields] : material_.properties) {
      if (property == Property::density || property == Property::heat_capacity) continue;
      const bool heated = depends_on_temperature(material_, property);
      if (heated && property == Property::conductivity) continue;
      for (const Field& field : fields) {
        values_[property].push_back(evaluate_at(field, points, temperatures.now));
        if (!heated || property != Property::thermal_expansion) continue;
        // The expansion is a mean from one temperature, but the body is unstrained at another.
        std::vector<double>& offset =
            offsets_.emplace_back(evaluate_at(field, points, temperatures.unstrained));
        const double from = material_.expansion_from.value_or(problem.reference_temperature);
        for (std::size_t p = 0; p < offset.size(); ++p)
          offset[p] =
              (values_[property].back()[p] - offset[p]) * (temperatures.unstrained[p] - from);
      }
    }
    for (const Field& field : material_.initial_stress)
      stresses_.push_back(evaluate(field, points, 0));
    for (const Field& field : material_.initial_strain)
      strains_.push_back(evaluate(field, points, 0));
  }

  [[nodiscard]] Law law(std::int64_t p) const {
    const bool scalar = components_of(physics_) == 1;
    Matrix compliance = scalar ? resistivity(p) : elastic_compliance(p);
    std::array<Point, 3> axes = material_.axes.at(point_of(points_, p));
    const double angle = at(Property::angle, 0, p)[0] * std::numbers::pi / 180;
    const auto turned_axis = [&](double by) {
      return plus(plus({}, axes[0], std::cos(by)), axes[1], std::sin(by));
    };
    if (angle != 0) axes = {turned_axis(angle), turned_axis(angle + std::numbers::pi / 2), axes[2]};
    const Matrix turn = turning(axes, scalar);
    if (axes != std::array<Point, 3>{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}})
      compliance = turned(turn, compliance);
    Matrix stiffness = compliance;
    if (!(scalar                              ? invert_part(stiffness, {0, 1, 2})
          : physics_ == Physics::plane_stress ? invert_part(stiffness, {0, 1, 3})
                                              : invert_part(stiffness, {0, 1, 2, 3, 4, 5}))) {
      fail("these Poisson ratios are too large for the moduli: some strain would cost no energy",
           p);
    }
    const Triple expansion = at(Property::thermal_expansion, material_.thermal_expansion, p);
    Law law{};
    for (int i = 0; i < 6; ++i) {
      std::ranges::copy(stiffness[i], law.stiffness[i]);
      std::ranges::copy(compliance[i], law.compliance[i]);
      for (std::size_t a = 0; a < 3; ++a) {
        law.expansion[i] += turn[i][a] * expansion[a];
        if (!offsets_.empty()) law.offset[i] += turn[i][a] * offsets_[a % offsets_.size()][p];
      }
    }
    for (int a = 0; a < 3 && scalar && depends_on_temperature(material_, Property::conductivity);
         ++a)
      std::ranges::copy(axes[a], law.stiffness[a]);
    InitialState initial;
    for (std::size_t c = 0; c < stresses_.size(); ++c) initial.stress.at(c) = stresses_[c][p];
    for (std::size_t c = 0; c < strains_.size(); ++c) initial.strain.at(c) = strains_[c][p];
    if (!stresses_.empty() || !strains_.empty()) add_initial_state(physics_, initial, law);
    return law;
  }

 private:
  [[noreturn]] void fail(const std::string& cause, std::int64_t p) const {
    throw FemError(
        FemError::Part::material, index_,
        cause + (law_varies(material_) ? ", at " + describe_point(point_of(points_, p), 3) : ""));
  }

  [[nodiscard]] Triple at(Property property, double otherwise, std::int64_t p) const {
    const auto found = values_.find(property);
    if (found == values_.end()) return {otherwise, otherwise, otherwise};
    const auto& each = found->second;
    return {each[0][p], each[std::min<std::size_t>(1, each.size() - 1)][p], each.back()[p]};
  }

  [[nodiscard]] Triple positive(const Triple& values, const char* name, std::int64_t p) const {
    for (const double value : values) {
      if (!(value > 0 && std::isfinite(value)))
        fail(std::string(name) + " must be positive, not " + shortest(value), p);
    }
    return values;
  }

  [[nodiscard]] Matrix resistivity(std::int64_t p) const {
    const Triple k =
        positive(at(Property::conductivity, material_.conductivity, p), "the conductivity", p);
    Matrix m{};
    for (int a = 0; a < 3; ++a) m[a][a] = 1 / k[a];
    return m;
  }

  [[nodiscard]] Matrix elastic_compliance(std::int64_t p) const {
    Matrix m{};
    if (!material_.stiffness.empty()) {
      for (int e = 0; e < 36; ++e) m[e / 6][e % 6] = material_.stiffness[e];
      if (!invert_part(m, {0, 1, 2, 3, 4, 5})) fail("the stiffness is not positive definite", p);
      return m;
    }
    const Triple e =
        positive(at(Property::youngs_modulus, material_.youngs_modulus, p), "Young's modulus", p);
    const Triple nu = at(Property::poisson_ratio, material_.poisson_ratio, p);
    if (!values_.contains(Property::shear_modulus) && !is_poisson_ratio(nu[0], physics_))
      fail("the Poisson ratio must lie between -1 and 0.5, not " + shortest(nu[0]), p);
    const Triple g =
        positive(at(Property::shear_modulus, e[0] / (2 + 2 * nu[0]), p), "the shear modulus", p);
    for (int a = 0; a < 3; ++a) m[a][a] = 1 / e[a];
    m[0][1] = m[1][0] = -nu[0] / e[0];
    m[0][2] = m[2][0] = -nu[1] / e[0];
    m[1][2] = m[2][1] = -nu[2] / e[1];
    m[3][3] = 1 / g[0];
    m[4][4] = 1 / g[2];
    m[5][5] = 1 / g[1];
    return m;
  }

  Physics physics_;
  const Material& material_;
  int index_;
  std::span<const double> points_;
  std::map<Property, std::vector<std::vector<double>>> values_;
  std::vector<std::vector<double>> offsets_;   ///< For one axis, or for each.
  std::vector<std::vector<double>> stresses_;  ///< These two are the initial ones, by component.
  std::vector<std::vector<double>> strains_;
};

}  // namespace

bool has_initial_state(const Material& material) {
  return !material.initial_stress.empty() || !material.initial_strain.empty() ||
         material.initial_by_cell;
}

void add_initial_state(Physics physics, InitialState state, Law& law) {
  if (physics == Physics::plane_stress) state.stress[2] = state.stress[4] = state.stress[5] = 0;
  for (int i = 0; i < 6; ++i) {
    law.offset[i] += (i < 3 ? 1 : 2) * state.strain[i];
    for (int j = 0; j < 6; ++j) law.offset[i] -= law.compliance[i][j] * state.stress[j];
  }
}

std::vector<double> hardening_rows(const Plasticity& plasticity) {
  std::set<double> strains;
  for (const auto* curve : {&plasticity.curve, &plasticity.kinematic}) {
    for (const auto& row : *curve) strains.insert(row[0]);
  }
  const auto at = [](const Rows& curve, double modulus, double strain) {
    if (curve.empty()) return modulus * strain;
    return value_in(curve, strain) + modulus * std::max(0.0, strain - curve.back()[0]);
  };
  std::vector<double> rows;
  for (const double strain : strains)
    rows.insert(rows.end(), {strain, at(plasticity.curve, plasticity.modulus, strain),
                             at(plasticity.kinematic, plasticity.kinematic_modulus, strain)});
  return rows;
}

bool is_plain(const Material& material) {
  using enum Property;
  return material.stiffness.empty() &&
         std::ranges::none_of(
             std::array{conductivity, youngs_modulus, poisson_ratio, shear_modulus},
             [&](Property p) { return material.properties.contains(p); });
}

bool depends_on_temperature(const Material& material, Property property) {
  const auto found = material.properties.find(property);
  return found != material.properties.end() &&
         std::ranges::any_of(found->second, [](const Field& f) { return !!f.of_temperature; });
}

bool elastic_law_depends_on_temperature(const Material& material) {
  using enum Property;
  return std::ranges::any_of(
      std::array{youngs_modulus, poisson_ratio, shear_modulus, thermal_expansion},
      [&](Property property) { return depends_on_temperature(material, property); });
}

bool law_varies(const Material& material) {
  return material.axes.cylinder || has_initial_state(material) ||
         elastic_law_depends_on_temperature(material) ||
         std::ranges::any_of(material.properties, [](const auto& entry) {
           return entry.first != Property::density && entry.first != Property::heat_capacity &&
                  std::ranges::any_of(entry.second, [](const Field& f) { return !!f.function; });
         });
}

Formulation formulation_of(const FemProblem& problem, int material, Element element) {
  const Formulation wanted = problem.materials[material].formulation;
  const bool fits = wanted == Formulation::reduced
                        ? element == Element::quad8 || element == Element::hex20
                        : (element == Element::quad4 || element == Element::hex8) &&
                              components_of(problem.physics) > 1;
  return fits ? wanted : Formulation::full;
}

std::vector<Law> laws_at(const FemProblem& problem, int material, std::span<const double> points,
                         const Temperatures& temperatures) {
  const Sampled sampled(problem, material, points, temperatures);
  std::vector<Law> laws(points.size() / 3);
  std::int64_t faulty = std::ssize(laws);
#pragma omp parallel for reduction(min : faulty) if (laws.size() > 1000)
  for (std::int64_t p = 0; p < std::ssize(laws); ++p) {
    try {
      if (p < faulty) laws[p] = sampled.law(p);
    } catch (const std::exception&) {
      faulty = p;
    }
  }
  if (faulty < std::ssize(laws)) (void)sampled.law(faulty);  // throws again, outside the threads
  return laws;
}

Field inertia_of(const FemProblem& problem, int material, const std::string& needs) {
  const Material& m = problem.materials[material];
  const bool scalar = components_of(problem.physics) == 1;
  const auto found = m.properties.find(scalar ? Property::heat_capacity : Property::density);
  Field given =
      found != m.properties.end() ? found->second[0] : Field(scalar ? m.heat_capacity : m.density);
  const auto check = [=](double value) {
    if (value > 0 && std::isfinite(value)) return value;
    throw FemError(FemError::Part::material, material,
                   needs + " needs a positive " + (scalar ? "heat capacity" : "density") +
                       ", not " + describe_number(value));
  };
  if (given.of_temperature && scalar) return given;
  if (!given.function && !given.of_temperature) return check(given.constant);
  // Heating a body does not change its mass.
  return {[=, reference = problem.reference_temperature](std::span<const double> points, double,
                                                         std::span<double> values) {
            std::ranges::transform(
                evaluate_at(given, points, std::vector(values.size(), reference)), values.begin(),
                check);
          },
          false};
}

Field not_negative(const Field& coefficient, int boundary) {
  const auto check = [boundary](double value) {
    if (value >= 0) return value;
    throw FemError(FemError::Part::boundary, boundary,
                   "the convection coefficient is negative: " + describe_number(value));
  };
  if (coefficient.of_temperature) return coefficient;
  if (!coefficient.function) return check(coefficient.constant);
  const auto checked = [&coefficient, check](std::span<const double> points, double time,
                                             std::span<double> values) {
    std::ranges::transform(evaluate(coefficient, points, time), values.begin(), check);
  };
  return {checked, coefficient.changes_in_time};
}

std::vector<double> positions_in(const Mesh& mesh, const CellBlock& block, std::int64_t first,
                                 std::int64_t count, const std::vector<Point>& points,
                                 double inward) {
  const Reference& element = reference(block.element);
  const Point centre = gauss_rule(element.cell, 1).points[0];
  std::vector<std::vector<double>> shapes;
  shapes.reserve(points.size());
  for (const Point& xi : points)
    shapes.push_back(element.shape(plus(xi, minus(centre, xi), inward)));
  std::vector<double> positions(3 * count * points.size());
#pragma omp parallel for if (count > 1000)
  for (std::int64_t cell = 0; cell < count; ++cell) {
    const int* nodes = &block.nodes[(first + cell) * element.size()];
    for (std::size_t q = 0; q < points.size(); ++q) {
      Point x{};
      for (int a = 0; a < element.size(); ++a)
        x = plus(x, point_of(mesh.points, nodes[a]), shapes[q][a]);
      std::ranges::copy(x, &positions[3 * (cell * points.size() + q)]);
    }
  }
  return positions;
}

std::vector<double> fit_weights(const Reference& element, const Quadrature& rule,
                                const std::vector<Point>& points) {
  std::vector<double> weights(points.size(), 1.0);
  if (rule.points.size() == 1) return weights;
  const Reference& linear = reference(element.linear);
  const int n = linear.size();
  std::vector<std::vector<double>> shapes;
  std::vector<double> gram(static_cast<std::size_t>(n) * n);
  for (std::size_t s = 0; s < rule.points.size(); ++s) {
    const std::vector<double>& shape = shapes.emplace_back(linear.shape(rule.points[s]));
    for (int e = 0; e < n * n; ++e) gram[e] += rule.weights[s] * shape[e / n] * shape[e % n];
  }
  invert(gram, n);
  weights.clear();
  for (const Point& xi : points) {
    const std::vector<double> here = linear.shape(xi);
    for (std::size_t s = 0; s < shapes.size(); ++s) {
      double& weight = weights.emplace_back(0);
      for (int e = 0; e < n * n; ++e)
        weight += here[e / n] * gram[e] * shapes[s][e % n] * rule.weights[s];
    }
  }
  return weights;
}

}  // namespace detail
}  // namespace sheaf
