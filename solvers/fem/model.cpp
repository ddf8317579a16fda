// Checks a problem against its mesh, and gives each region its material.

#include "sheaf/solvers/fem/detail/model.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <set>
#include <utility>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/laws.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"

namespace sheaf::detail {
namespace {

using Part = FemError::Part;

std::string describe_group(const MeshGroup& group) {
  constexpr std::array kinds{"point", "curve", "surface", "volume"};
  const std::string tag = kinds.at(group.dimension) + (" " + std::to_string(group.number));
  return group.name.empty() ? tag : "'" + group.name + "' (" + tag + ")";
}

std::string list_groups(const Mesh& mesh, const std::vector<int>& chosen) {
  std::string text;
  for (std::size_t i = 0; i < std::min<std::size_t>(chosen.size(), 100); ++i) {
    text += (i == 0 ? "" : ", ") + describe_group(mesh.groups[chosen[i]]);
  }
  return text + (chosen.size() > 100 ? ", ..." : "");
}

/// A triangular face cannot meet a square one, and a square one with a node in its middle cannot
/// meet one without. Cells may still touch at an edge, where a wedge or pyramid is between them.
void check_solids_conform(const Mesh& mesh) {
  std::set<Element> kinds;
  for (const CellBlock& block : mesh.blocks) {
    if (dimension_of(block.element) == 3 && !block.nodes.empty()) kinds.insert(block.element);
  }
  if (kinds.size() == 1) return;
  if (kinds.size() > most_kinds_of_cell)
    throw FemError(
        Part::mesh, -1,
        "the body mixes " + std::to_string(kinds.size()) + " kinds of cell, and the limit is 4");
  // Only where different kinds meet.
  std::vector<std::uint8_t> met(mesh.nodes());
  for (const CellBlock& block : mesh.blocks) {
    const auto kind = kinds.find(block.element);
    if (kind == kinds.end()) continue;
    const auto bit = 1U << std::distance(kinds.begin(), kind);
    for (const int node : block.nodes) met[node] |= bit;
  }
  std::map<std::array<int, 3>, std::pair<Element, Element>> faces;  // the face and its cell
  for (const CellBlock& block : mesh.blocks) {
    const Reference& element = reference(block.element);
    for (std::size_t first = 0; element.dimension == 3 && first < block.nodes.size();
         first += element.size()) {
      for (const ReferenceFace& face : element.faces) {
        const int corners = face.nodes.size() % 3 == 0 && face.element != Element::quad9 ? 3 : 4;
        const auto corner = [&](int a) { return block.nodes[first + face.nodes[a % corners]]; };
        for (int a = 0; a < (corners == 3 ? 1 : 4); ++a) {
          std::array three{corner(a), corner(a + 1), corner(a + 2)};
          if (std::ranges::any_of(three, [&](int node) { return std::has_single_bit(met[node]); }))
            continue;
          std::ranges::sort(three);
          const auto [shape, other] =
              faces.try_emplace(three, face.element, block.element).first->second;
          if (shape == face.element) continue;
          throw FemError(Part::mesh, -1,
                         to_string(other) + " cells meet " + to_string(block.element) +
                             " cells at " + describe_point(point_of(mesh.points, three[0]), 3) +
                             ", and their faces cannot match; mesh that part with one kind, or put "
                             "pyramids between them");
        }
      }
    }
  }
}

void check_body(const Mesh& mesh, const FemProblem& problem, const Communicator& comm) {
  check_cells_of(mesh, comm);
  const int body = mesh.dimension();
  const int components = components_of(problem.physics);
  if (components > 1 && components != body) {
    throw FemError(Part::physics, -1,
                   body == 2 ? "a plane mesh takes plane_stress or plane_strain, not elasticity"
                             : "a solid mesh takes elasticity, not plane stress or strain");
  }
  if (!(problem.thickness > 0) || (body == 3 && problem.thickness != 1)) {
    throw FemError(Part::thickness, -1,
                   "a thickness must be positive, and only a plane mesh has one, but it is " +
                       shortest(problem.thickness));
  }
}

void check_properties(const FemProblem& problem, int index) {
  const Material& material = problem.materials[index];
  const auto fail = [&](const std::string& cause) { throw FemError(Part::material, index, cause); };
  bool orthotropic = false;
  for (const auto& [property, fields] : material.properties) {
    using enum Property;
    const bool single = property == density || property == heat_capacity || property == angle;
    if (fields.size() != 1 && (single || fields.size() != 3))
      fail("a property has one value, or one for each of three axes, not " +
           std::to_string(fields.size()));
    if (std::ranges::any_of(fields, &Field::changes_in_time))
      fail("a property may depend on the position and the temperature, but not on the time");
    orthotropic |= fields.size() == 3 && (property == youngs_modulus || property == poisson_ratio);
  }
  if (orthotropic && !material.properties.contains(Property::shear_modulus))
    fail("a material with axes needs its shear moduli too");
  if (!material.stiffness.empty() && material.stiffness.size() != 36)
    fail("a stiffness has 6 x 6 entries");
  for (int e = 0; e < std::ssize(material.stiffness); ++e) {
    const auto at = [&](int i, int j) { return material.stiffness[6 * i + j]; };
    if (!(std::abs(at(e / 6, e % 6) - at(e % 6, e / 6)) <= 1e-9 * std::abs(at(0, 0))))
      fail("the stiffness must be symmetric");
  }
  try {
    (void)material.axes.at({});
  } catch (const std::invalid_argument& error) {
    fail(error.what());
  }
}

void check_initial_state(const FemProblem& problem, int index) {
  const Material& material = problem.materials[index];
  if (!has_initial_state(material)) return;
  const auto need = [index](bool holds, const char* cause) {
    if (!holds) throw FemError(Part::material, index, cause);
  };
  const FemAnalysis& analysis = problem.analysis;
  need(components_of(problem.physics) > 1 &&
           (analysis.type == AnalysisType::statics ||
            (analysis.type == AnalysisType::dynamic && !analysis.by_modes) ||
            (analysis.type == AnalysisType::modes && problem.large_deflection)),
       "an initial stress or strain is for elasticity: static, dynamic by hht, or modes in large "
       "deflection");
  need(material.law == MaterialLaw::hooke || material.plasticity.has_value(),
       "a rubber takes no initial stress or strain");
  for (const auto* fields : {&material.initial_stress, &material.initial_strain}) {
    need(fields->empty() || fields->size() == 6, "an initial stress or strain has six components");
    need(std::ranges::none_of(*fields,
                              [](const Field& f) { return f.changes_in_time || f.of_temperature; }),
         "an initial stress or strain may depend only on the position");
  }
}

void check_material(const FemProblem& problem, int index) {
  const Material& material = problem.materials[index];
  const auto insist = [&](bool holds, const std::string& what, double value) {
    if (!holds || !std::isfinite(value))
      throw FemError(Part::material, index, what + ", not " + shortest(value));
  };
  const int components = components_of(problem.physics);
  check_properties(problem, index);
  check_initial_state(problem, index);
  const auto varies = [&](Property property) { return material.properties.contains(property); };
  if (components == 1) {
    insist(material.conductivity > 0, "the conductivity must be positive", material.conductivity);
    insist(!problem.time || material.heat_capacity > 0, "the heat capacity must be positive",
           material.heat_capacity);
  } else if (material.stiffness.empty()) {
    insist(varies(Property::youngs_modulus) || material.youngs_modulus > 0,
           "Young's modulus must be positive", material.youngs_modulus);
    insist(varies(Property::shear_modulus) ||
               is_poisson_ratio(material.poisson_ratio, problem.physics),
           "the Poisson ratio must lie between -1 and 0.5", material.poisson_ratio);
  }
  insist(material.source.empty() || std::ssize(material.source) == components,
         "the source or body force needs " + std::to_string(components) + " components",
         static_cast<double>(material.source.size()));
}

}  // namespace

void check_cells_of(const Mesh& mesh, const Communicator& comm) {
  const auto fail = [](const std::string& cause) { throw FemError(Part::mesh, -1, cause); };
  try {
    check_indices(mesh, comm);
  } catch (const std::invalid_argument& error) {
    fail(error.what());
  }
  const std::string saving =
      "; if the model has physical groups, Gmsh saves only the cells in them, so the body needs "
      "one too";
  const int body = mesh.dimension();
  if (body < 2) fail("the mesh has no surface or volume cells" + saving);
  const CellBlock* first = nullptr;
  for (const CellBlock& block : mesh.blocks) {
    if (block.nodes.empty() || block.element == Element::point) continue;
    if (first == nullptr) first = &block;
    if (reference(block.element).order != reference(first->element).order) {
      fail("the mesh mixes " + to_string(first->element) + " and " + to_string(block.element) +
           " cells, whose orders differ, so that their nodes do not join");
    }
  }
  if (body == 3) check_solids_conform(mesh);
  if (body == 2) {
    double extent = 0;
    double height = 0;
    for (std::size_t k = 0; k < mesh.points.size(); ++k) {
      double& most = k % 3 == 2 ? height : extent;
      most = std::max(most, std::abs(mesh.points[k] - mesh.points[k % 3]));
    }
    if (height > 1e-9 * extent)
      fail("the mesh has only surface cells, and they do not lie in a plane of constant z" +
           saving);
  }
}

std::vector<Moduli> moduli_of(const FemProblem& problem) {
  std::vector<Moduli> all;
  for (const Material& material : problem.materials) {
    const double nu = material.poisson_ratio;
    const double mu = material.youngs_modulus / (2 * (1 + nu));
    const bool thin = problem.physics == Physics::plane_stress;
    const double lambda = 2 * mu * nu / (thin ? 1 - nu : 1 - 2 * nu);
    all.push_back(components_of(problem.physics) == 1 ? Moduli{material.conductivity, 0, 0}
                                                      : Moduli{lambda, mu, thin ? 0 : lambda});
  }
  return all;
}

int find_group(const Mesh& mesh, const std::string& wanted, Part part, int index) {
  const int body = mesh.dimension();
  const auto same_letters = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  // An exact name beats a number, which beats a name in other letter case. Among equals, a
  // material prefers a region and a boundary prefers anything else.
  int best = 0;
  std::vector<int> matches;
  std::vector<int> all;
  for (int g = 0; g < std::ssize(mesh.groups); ++g) {
    const MeshGroup& group = mesh.groups[g];
    all.push_back(g);
    const int likeness = group.name == wanted                                   ? 3
                         : std::to_string(group.number) == wanted               ? 2
                         : std::ranges::equal(group.name, wanted, same_letters) ? 1
                                                                                : 0;
    const int score =
        2 * likeness + ((group.dimension == body) == (part == Part::material) ? 1 : 0);
    if (likeness == 0 || score < best) continue;
    if (score > best) matches.clear();
    best = score;
    matches.push_back(g);
  }
  const auto fail = [&](const std::string& cause) { throw FemError(part, index, cause); };
  if (matches.empty()) {
    fail("unknown group '" + wanted + "'; the mesh has " +
         (all.empty() ? "no groups, but 'exterior: true' needs none" : list_groups(mesh, all)));
  }
  if (matches.size() > 1)
    fail("the group '" + wanted + "' could be any of " + list_groups(mesh, matches));
  const MeshGroup& group = mesh.groups[matches[0]];
  if (group.detached)
    fail(describe_group(group) + " has nodes that are not on the body; embed it before meshing");
  if (part == Part::material && group.dimension != body)
    fail(describe_group(group) + " is not a region of the body");
  return matches[0];
}

std::vector<int> assign_materials(const Mesh& mesh, const FemProblem& problem,
                                  const Communicator& comm) {
  check_body(mesh, problem, comm);
  check_analysis(mesh, problem);
  int fallback = -1;
  std::vector<int> of_group(mesh.groups.size(), -1);
  for (int m = 0; m < std::ssize(problem.materials); ++m) {
    check_material(problem, m);
    const std::string& name = problem.materials[m].group;
    int& slot = name.empty() ? fallback : of_group[find_group(mesh, name, Part::material, m)];
    if (slot >= 0)
      throw FemError(Part::material, m, "an earlier material already covers these cells");
    slot = m;
  }

  const int body = mesh.dimension();
  std::vector<int> of_block;
  for (const CellBlock& block : mesh.blocks) {
    int& material = of_block.emplace_back(-1);
    if (block.nodes.empty() || dimension_of(block.element) != body) continue;
    for (const int group : block.groups) {
      if (of_group[group] >= 0 && material >= 0) {
        throw FemError(
            Part::material, of_group[group],
            "another material covers cells that are in all of " + list_groups(mesh, block.groups));
      }
      material = std::max(material, of_group[group]);
    }
    if (material < 0) material = fallback;
    if (material < 0) {
      throw FemError(Part::material, -1,
                     "no material is given for the region " +
                         (block.groups.empty() ? std::string("of cells in no group") + save_all_hint
                                               : list_groups(mesh, block.groups)));
    }
  }
  return of_block;
}

}  // namespace sheaf::detail
