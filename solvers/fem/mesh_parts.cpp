#include "sheaf/solvers/fem/mesh_parts.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"
#include "sheaf/solvers/fem/detail/mesh_spread.hpp"
#include "sheaf/solvers/fem/detail/subdomain.hpp"

namespace sheaf {
namespace detail {
namespace {

/// The different lists that all ranks have, in order.
std::set<std::vector<int>> united(const std::set<std::vector<int>>& own, const Communicator& comm) {
  std::vector<int> flat;
  for (const std::vector<int>& list : own) {
    flat.push_back(static_cast<int>(list.size()));
    flat.insert(flat.end(), list.begin(), list.end());
  }
  flat = gathered(comm, std::move(flat));
  std::set<std::vector<int>> all;
  for (auto next = flat.begin(); next != flat.end(); next += 1 + *next)
    all.emplace(next + 1, next + 1 + *next);
  return all;
}

}  // namespace

void align_blocks(std::span<Mesh* const> meshes, const Communicator& comm) {
  std::set<std::vector<int>> named;  // the dimension, the number and the letters
  for (const Mesh* mesh : meshes) {
    for (const MeshGroup& group : mesh->groups) {
      std::vector<int> key{group.dimension, group.number};
      key.insert(key.end(), group.name.begin(), group.name.end());
      named.insert(key);
    }
  }
  std::vector<MeshGroup> groups;
  std::map<std::pair<int, int>, int> positions;
  for (const std::vector<int>& key : united(named, comm)) {
    if (positions.try_emplace({key[0], key[1]}, groups.size()).second)
      groups.push_back({key[0], key[1], {}});
    groups.back().name.assign(key.begin() + 2, key.end());
  }
  const auto key_of = [&](const Mesh& mesh, const CellBlock& block) {
    std::vector<int> key{static_cast<int>(block.element)};
    for (const int group : block.groups)
      key.push_back(positions.at({mesh.groups[group].dimension, mesh.groups[group].number}));
    return key;
  };
  std::set<std::vector<int>> kinds;
  for (const Mesh* mesh : meshes) {
    for (const CellBlock& block : mesh->blocks) kinds.insert(key_of(*mesh, block));
  }
  kinds = united(kinds, comm);
  for (Mesh* mesh : meshes) {
    std::map<std::vector<int>, CellBlock> blocks;
    for (const std::vector<int>& key : kinds)
      blocks[key] = {static_cast<Element>(key[0]), {}, {key.begin() + 1, key.end()}, {}};
    for (CellBlock& block : mesh->blocks) {
      CellBlock& to = blocks[key_of(*mesh, block)];
      if (to.nodes.empty()) {
        to.nodes = std::move(block.nodes), to.tags = std::move(block.tags);
        continue;
      }
      to.nodes.insert(to.nodes.end(), block.nodes.begin(), block.nodes.end());
      to.tags.insert(to.tags.end(), block.tags.begin(), block.tags.end());
      if (std::ssize(to.tags) != to.cells()) to.tags.clear();
    }
    mesh->blocks.clear();
    for (auto& entry : blocks) mesh->blocks.push_back(std::move(entry.second));
    mesh->groups = groups;
  }
}

void drop_repeated_cells(CellBlock& block) {
  const int size = nodes_of(block.element);
  std::vector<int> sorted = block.nodes;
  const auto nodes_at = [&](std::int64_t cell) {
    return std::span(sorted).subspan(cell * size, size);
  };
  std::vector<std::int64_t> order(block.cells());
  for (std::int64_t cell = 0; cell < std::ssize(order); ++cell)
    std::ranges::sort(nodes_at(order[cell] = cell));
  std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) {
    return std::ranges::lexicographical_compare(nodes_at(a), nodes_at(b));
  });
  order.erase(std::ranges::unique(order,
                                  [&](std::int64_t a, std::int64_t b) {
                                    return std::ranges::equal(nodes_at(a), nodes_at(b));
                                  })
                  .begin(),
              order.end());
  std::ranges::sort(order);
  CellBlock kept{block.element, {}, block.groups, {}};
  for (const std::int64_t cell : order) {
    kept.nodes.insert(kept.nodes.end(), &block.nodes[cell * size],
                      &block.nodes[cell * size] + size);
    if (!block.tags.empty()) kept.tags.push_back(block.tags[cell]);
  }
  block = std::move(kept);
}

}  // namespace detail

MeshPart part_of(const Mesh& whole, const Communicator& ranks) {
  detail::check_indices(whole, ranks);
  const std::vector<int> owners =
      ranks.size() == 1 ? std::vector<int>(whole.nodes()) : detail::partition_nodes(whole, ranks);
  MeshPart part{{{}, {}, whole.groups, whole.periodic}, {}};
  std::vector<int> numbers(whole.nodes(), -1);
  for (const CellBlock& block : whole.blocks) {
    CellBlock& own = part.mesh.blocks.emplace_back(CellBlock{block.element, {}, block.groups, {}});
    const std::int64_t size = nodes_of(block.element);
    for (std::int64_t cell = 0, cells = block.cells(); cell < cells; ++cell) {
      if (owners[block.nodes[cell * size]] != ranks.rank()) continue;
      if (!block.tags.empty()) own.tags.push_back(block.tags[cell]);
      for (const int node : std::span(block.nodes).subspan(cell * size, size)) {
        if (numbers[node] < 0) {
          numbers[node] = static_cast<int>(part.node_tags.size());
          part.node_tags.push_back(node);
          std::ranges::copy(detail::point_of(whole.points, node),
                            std::back_inserter(part.mesh.points));
        }
        own.nodes.push_back(numbers[node]);
      }
    }
  }
  return part;
}

Mesh join_parts(std::vector<MeshPart> parts) {
  detail::require(!parts.empty(), "there are no parts to join");
  std::vector<Mesh*> meshes;
  std::vector<std::int64_t> tags;
  for (MeshPart& part : parts) {
    detail::check_indices(part.mesh);
    detail::require(std::ssize(part.node_tags) == part.mesh.nodes(),
                    "a part needs a tag for each node");
    meshes.push_back(&part.mesh);
    tags.insert(tags.end(), part.node_tags.begin(), part.node_tags.end());
  }
  detail::align_blocks(meshes, {});
  detail::sort_and_drop_repeats(tags);
  Mesh whole{
      std::vector<double>(3 * tags.size()), {}, parts[0].mesh.groups, parts[0].mesh.periodic};
  for (const CellBlock& block : parts[0].mesh.blocks)
    whole.blocks.push_back({block.element, {}, block.groups, {}});
  for (MeshPart& part : parts) {
    for (std::int64_t node = 0; node < part.mesh.nodes(); ++node) {
      const std::int64_t number = part.node_tags[node] =
          std::ranges::lower_bound(tags, part.node_tags[node]) - tags.begin();
      std::copy_n(&part.mesh.points[3 * node], 3, &whole.points[3 * number]);
    }
    for (std::size_t b = 0; b < whole.blocks.size(); ++b) {
      const CellBlock& from = part.mesh.blocks[b];
      for (const int node : from.nodes)
        whole.blocks[b].nodes.push_back(static_cast<int>(part.node_tags[node]));
      whole.blocks[b].tags.insert(whole.blocks[b].tags.end(), from.tags.begin(), from.tags.end());
    }
    part = {};
  }
  const int body = whole.dimension();
  for (CellBlock& block : whole.blocks) {
    if (std::ssize(block.tags) != block.cells()) block.tags.clear();
    if (dimension_of(block.element) < body) detail::drop_repeated_cells(block);
  }
  return whole;
}

bool needs_whole_mesh(const FemProblem& problem, const Mesh& mesh) {
  const auto by_node = [](const std::optional<NodalField>& given) {
    return given && !given->nodal.empty();
  };
  const auto heats = [&](const LoadCase& load_case) {
    return by_node(load_case.loads.temperature);
  };
  const auto any_by_node = [](const std::vector<NodalField>& fields) {
    return std::ranges::any_of(fields,
                               [](const NodalField& given) { return !given.nodal.empty(); });
  };
  const auto reaches_inside = [&](const Boundary& boundary) {
    if (boundary.rigid || !boundary.cells.empty()) return true;
    try {
      return !boundary.group.empty() && !mesh.groups.empty() &&
             mesh.groups[detail::find_group(mesh, boundary.group, FemError::Part::boundary, -1)]
                     .dimension == mesh.dimension();
    } catch (const FemError&) {
      return false;  // the analysis says what is wrong with the name
    }
  };
  return !problem.ties.empty() || problem.periodic || !problem.equations.empty() ||
         !problem.springs.empty() || !problem.dashpots.empty() ||
         !problem.nonlinear_joints.empty() || !problem.nodal_loads.empty() || problem.heat ||
         problem.start || !problem.unstrained_temperature.empty() ||
         by_node(problem.loads.temperature) || by_node(problem.newton.initial) ||
         (problem.time && !problem.time->initial_nodal.empty()) ||
         any_by_node(problem.analysis.initial_displacement) ||
         any_by_node(problem.analysis.initial_velocity) ||
         std::ranges::any_of(problem.load_cases, heats) ||
         std::ranges::any_of(problem.load_steps, heats) ||
         std::ranges::any_of(problem.boundaries, reaches_inside);
}

}  // namespace sheaf
