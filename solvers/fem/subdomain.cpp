#include "sheaf/solvers/fem/detail/subdomain.hpp"

#include <algorithm>
#include <climits>
#include <map>

namespace sheaf::detail {
namespace {

/// Turns each node's rank into its id, and returns the nodes of this rank.
std::vector<int> number_by_rank(std::vector<int>& ranks, const Communicator& comm) {
  std::vector<int> own;
  for (int node = 0; node < std::ssize(ranks); ++node) {
    if (ranks[node] == comm.rank()) own.push_back(node);
  }
  std::vector<std::int64_t> next = starts_of(comm, std::ssize(own));
  for (int& rank : ranks) rank = static_cast<int>(next[rank]++);
  return own;
}

/// The cells of a block that have a node with an id in `own`.
CellBlock cells_touching(const CellBlock& block, const std::vector<int>& ids, Share own) {
  CellBlock found{block.element, {}, block.groups, {}};
  const int size = nodes_of(block.element);
  const auto count = static_cast<std::uint32_t>(own.size());
  for (std::int64_t cell = 0, cells = block.cells(); cell < cells; ++cell) {
    const int* nodes = &block.nodes[cell * size];
    std::uint32_t least = count;  // an id before the share wraps round to far beyond it
    for (int a = 0; a < size; ++a)
      least = std::min(least, static_cast<std::uint32_t>(ids[nodes[a]] - own.begin));
    if (least == count) continue;
    found.nodes.insert(found.nodes.end(), nodes, nodes + size);
    found.tags.push_back(block.tags.empty() ? cell + 1 : block.tags[cell]);
  }
  return found;
}

}  // namespace

Subdomain::Subdomain(const Mesh& whole, const Communicator& comm)
    : nodes(whole.nodes()), whole_(whole) {
  if (comm.size() == 1) return;
  ids_ = partition_nodes(whole, comm);
  MeshPiece made{{{}, {}, whole.groups}, number_by_rank(ids_, comm), 0};
  made.own_nodes = static_cast<int>(made.nodes.size());
  const Share own{ids_[made.nodes.front()], ids_[made.nodes.back()] + 1};

  std::vector<std::pair<int, int>> others;
  const int dimension = whole.dimension();
  for (const CellBlock& block : whole.blocks) {
    const bool body = dimension_of(block.element) == dimension;
    made.mesh.blocks.push_back(body ? cells_touching(block, ids_, own)
                                    : CellBlock{block.element, {}, {}, {}});
    for (const int node : made.mesh.blocks.back().nodes) {
      if (ids_[node] < own.begin || ids_[node] >= own.end) others.emplace_back(ids_[node], node);
    }
  }
  sort_and_drop_repeats(others);
  std::vector<std::int64_t> ghosts;
  for (const auto& [id, node] : others) {
    ghosts.push_back(id);
    made.nodes.push_back(node);
  }
  nodes = Ghosts(comm, own.size(), std::move(ghosts));

  for (CellBlock& block : made.mesh.blocks) {
    for (int& node : block.nodes) node = local(node);
  }
  made.mesh.points.reserve(3 * made.nodes.size());
  for (const int node : made.nodes)
    std::ranges::copy(point_of(whole.points, node), std::back_inserter(made.mesh.points));
  piece = std::make_shared<const MeshPiece>(std::move(made));
}

int Subdomain::local(int node) const {
  if (nodes.alone()) return node;
  const int id = ids_[node];
  return static_cast<int>(nodes.owns(id) ? id - nodes.first() : nodes.place_of(id));
}

std::vector<int> Subdomain::local_cells(const Patch& patch, int boundary) const {
  if (nodes.alone()) return patch.nodes;
  CellBlock found = cells_touching({patch.element, patch.nodes, {}, {}}, ids_,
                                   {nodes.first(), nodes.first() + nodes.own()});
  for (int& node : found.nodes) {
    if (local(node) < 0) {
      throw FemError(FemError::Part::boundary, boundary,
                     "the cell at " +
                         describe_point(point_of(whole_.points, node), whole_.dimension()) +
                         " is not a face or edge of the body's cells; only one rank can load it");
    }
    node = local(node);
  }
  return std::move(found.nodes);
}

std::vector<Patch> Subdomain::whole_surface(std::vector<Patch> surface) const {
  if (nodes.alone()) return surface;
  // All the cells at an own node are here, so a face with one is not merely where the piece ends.
  std::vector<int> records;
  for (const Patch& patch : surface) {
    const std::size_t size = nodes_of(patch.element);
    for (std::size_t k = 0; k < patch.nodes.size(); k += size) {
      if (patch.nodes[k] >= nodes.own()) continue;
      records.insert(records.end(), {static_cast<int>(patch.element), patch.outward});
      for (std::size_t a = 0; a < size; ++a) records.push_back(piece->nodes[patch.nodes[k + a]]);
    }
  }
  records = gathered(nodes.communicator(), std::move(records));
  std::map<std::pair<Element, int>, std::vector<int>> kinds;
  for (auto record = records.begin(); record != records.end();) {
    const auto element = static_cast<Element>(record[0]);
    std::vector<int>& list = kinds[{element, record[1]}];
    list.insert(list.end(), record + 2, record + 2 + nodes_of(element));
    record += 2 + nodes_of(element);
  }
  surface.clear();
  for (auto& [kind, list] : kinds) surface.push_back({kind.first, std::move(list), kind.second});
  return surface;
}

std::vector<int> Subdomain::whole_pieces(std::vector<int> lowest_connected) const {
  if (nodes.alone()) return lowest_connected;
  const Communicator& comm = nodes.communicator();
  // The lowest node of the whole mesh spreads through a piece by one rank in each round.
  std::vector<int> labels = piece->nodes;
  std::vector<int> least(labels.size(), INT_MAX);
  for (std::int64_t changed = 1; reduced(comm, Reduce::max, changed) != 0;) {
    changed = 0;
    nodes.fill(labels);
    for (std::size_t k = 0; k < labels.size(); ++k) {
      int& label = least[lowest_connected[k]];
      changed += labels[k] < label ? 1 : 0;
      label = std::min(label, labels[k]);
    }
    for (std::size_t k = 0; k < labels.size(); ++k) labels[k] = least[lowest_connected[k]];
  }
  labels.resize(nodes.own());
  const std::vector<int> by_id = gathered(comm, std::move(labels));
  std::vector<int> whole(ids_.size());
  for (std::size_t node = 0; node < whole.size(); ++node) whole[node] = by_id[ids_[node]];
  return whole;
}

}  // namespace sheaf::detail
