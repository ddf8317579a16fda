#include "sheaf/solvers/fem/detail/subdomain.hpp"

#include <algorithm>
#include <climits>
#include <map>
#include <unordered_map>
#include <utility>

#include "sheaf/solvers/fem/detail/mesh_spread.hpp"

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

/// Gives each set the rank of its first node. A rank that this leaves bare takes a single node.
void keep_together(const std::vector<std::vector<int>>& joined, const Communicator& comm,
                   std::vector<int>& ranks) {
  if (joined.empty()) return;
  std::vector<bool> bound(ranks.size());
  for (const std::vector<int>& set : joined) {
    for (const int node : set) ranks[node] = ranks[set[0]], bound[node] = true;
  }
  std::vector<std::int64_t> loads(comm.size());
  for (const int rank : ranks) ++loads[rank];
  std::size_t next = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (loads[rank] > 0) continue;
    while (next < ranks.size() && (bound[next] || loads[ranks[next]] < 2)) ++next;
    if (next == ranks.size())
      throw FemError(FemError::Part::mesh, -1,
                     "constraints join so many nodes that some ranks would have none; use fewer");
    --loads[std::exchange(ranks[next], rank)];
  }
}

/// The cells of the body that have a node of this rank. Each rank looks through a share of them.
std::vector<CellBlock> deal_cells(const Mesh& whole, const std::vector<int>& ranks,
                                  const Communicator& comm,
                                  std::vector<std::vector<int>>& positions) {
  struct Place {
    int block;
    int cell;
  };
  std::vector<std::vector<Place>> lists(comm.size());
  std::vector<CellBlock> blocks;
  const int body = whole.dimension();
  for (int b = 0; b < std::ssize(whole.blocks); ++b) {
    const CellBlock& block = whole.blocks[b];
    blocks.push_back({block.element, {}, block.groups, {}});
    if (dimension_of(block.element) != body) continue;
    const std::int64_t size = nodes_of(block.element);
    const Share share = share_of(block.cells(), comm);
    for (auto cell = static_cast<int>(share.begin); cell < share.end; ++cell) {
      for (int a = 0, last = -1; a < size; ++a) {
        const int rank = ranks[block.nodes[cell * size + a]];
        if (std::exchange(last, rank) == rank) continue;
        std::vector<Place>& list = lists[rank];
        if (list.empty() || list.back().cell != cell || list.back().block != b)
          list.push_back({b, cell});
      }
    }
  }
  lists = swap_lists(comm, std::move(lists));
  std::vector<std::size_t> counts(blocks.size(), 0);
  for (const std::vector<Place>& list : lists) {
    for (const Place& place : list) ++counts[place.block];
  }
  std::vector<std::size_t> sizes;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    blocks[b].nodes.resize(counts[b] * sizes.emplace_back(nodes_of(blocks[b].element)));
    blocks[b].tags.reserve(counts[b]);
  }
  positions.resize(blocks.size());
  for (const std::vector<Place>& list : lists) {
    for (const auto [b, cell] : list) {
      positions[b].push_back(cell);
      const CellBlock& from = whole.blocks[b];
      std::copy_n(&from.nodes[cell * sizes[b]], sizes[b],
                  &blocks[b].nodes[blocks[b].tags.size() * sizes[b]]);
      blocks[b].tags.push_back(from.tags.empty() ? cell + 1 : from.tags[cell]);
    }
  }
  return blocks;
}

}  // namespace

Subdomain::Subdomain(const Mesh& whole, const Communicator& comm,
                     const std::vector<std::vector<int>>& joined)
    : nodes(whole.nodes()), whole_(whole) {
  if (whole.spread) {
    piece = whole.spread->piece;
    nodes = whole.spread->nodes;
    ids_ = whole.spread->ids;
  }
  if (comm.size() == 1 || whole.spread) return;
  ids_ = partition_nodes(whole, comm);
  keep_together(joined, comm, ids_);
  MeshPiece made;
  made.mesh = {{}, deal_cells(whole, ids_, comm, made.cells), whole.groups};
  made.nodes = number_by_rank(ids_, comm);
  made.own_nodes = static_cast<int>(made.nodes.size());
  const int first = ids_[made.nodes.front()];

  // Own nodes get their numbers at once. The others wait, as negative ones, until all are known.
  std::vector<std::pair<int, int>> others;
  std::vector<bool> met(whole.nodes(), false);
  for (CellBlock& block : made.mesh.blocks) {
    for (int& node : block.nodes) {
      const int place = ids_[node] - first;
      const bool own = place >= 0 && place < made.own_nodes;
      if (!own && !met[node]) {
        met[node] = true;
        others.emplace_back(ids_[node], node);
      }
      node = own ? place : ~node;
    }
  }
  for (const std::vector<int>& set : joined) {
    if (std::ranges::none_of(set, [&](int node) { return met[node]; })) continue;
    for (const int node : set) {
      if (!met[node]) others.emplace_back(ids_[node], node);
    }
  }
  std::ranges::sort(others);
  std::vector<std::int64_t> ghosts;
  std::unordered_map<int, int> places;
  for (const auto& [id, node] : others) {
    ghosts.push_back(id);
    places[node] = static_cast<int>(made.nodes.size());
    made.nodes.push_back(node);
  }
  nodes = Ghosts(comm, made.own_nodes, std::move(ghosts));
  for (CellBlock& block : made.mesh.blocks) {
    for (int& node : block.nodes) node = node < 0 ? places[~node] : node;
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

std::vector<double> Subdomain::here(const std::vector<double>& nodal, int width) const {
  if (!piece || nodal.empty()) return nodal;
  std::vector<double> values(piece->nodes.size() * width);
  for (std::size_t k = 0; k < piece->nodes.size(); ++k)
    std::copy_n(&nodal[std::int64_t{piece->nodes[k]} * width], width, &values[k * width]);
  return values;
}

std::vector<int> Subdomain::local_cells(const Patch& patch, int boundary) const {
  if (nodes.alone()) return patch.nodes;
  std::vector<int> found;
  const int size = nodes_of(patch.element);
  for (auto cell = patch.nodes.begin(); cell != patch.nodes.end(); cell += size) {
    if (std::any_of(cell, cell + size, [&](int node) { return nodes.owns(ids_[node]); }))
      found.insert(found.end(), cell, cell + size);
  }
  for (int& node : found) {
    if (local(node) < 0) {
      throw FemError(FemError::Part::boundary, boundary,
                     "the cell at " +
                         describe_point(point_of(whole_.points, node), whole_.dimension()) +
                         " is not a face or edge of the body's cells; only one rank can load it");
    }
    node = local(node);
  }
  return found;
}

std::vector<Patch> gathered_surface(const std::vector<Patch>& own, const MeshPiece& piece,
                                    const Communicator& comm) {
  // All the cells at an own node are here, so a face with one is not merely where the piece ends.
  std::vector<int> records;
  for (const Patch& patch : own) {
    const std::size_t size = nodes_of(patch.element);
    for (std::size_t k = 0; k < patch.nodes.size(); k += size) {
      if (patch.nodes[k] >= piece.own_nodes) continue;
      records.insert(records.end(), {static_cast<int>(patch.element), patch.outward});
      for (std::size_t a = 0; a < size; ++a) records.push_back(piece.nodes[patch.nodes[k + a]]);
    }
  }
  records = gathered(comm, std::move(records));
  std::map<std::pair<Element, int>, std::vector<int>> kinds;
  for (auto record = records.begin(); record != records.end();) {
    const auto element = static_cast<Element>(record[0]);
    std::vector<int>& list = kinds[{element, record[1]}];
    list.insert(list.end(), record + 2, record + 2 + nodes_of(element));
    record += 2 + nodes_of(element);
  }
  std::vector<Patch> surface;
  surface.reserve(kinds.size());
  for (auto& [kind, list] : kinds) surface.push_back({kind.first, std::move(list), kind.second});
  return surface;
}

std::vector<int> Subdomain::whole_pieces(std::vector<int> lowest_connected) const {
  if (nodes.alone()) return lowest_connected;
  const Communicator& comm = nodes.communicator();
  // The lowest node of the whole mesh spreads through a piece by one rank in each round.
  std::vector<int> labels = piece->nodes;
  if (whole_.spread) {  // every piece has nodes in the outline
    std::ranges::fill(labels, INT_MAX);
    for (int node = 0; node < whole_.nodes(); ++node) {
      if (local(node) >= 0) labels[local(node)] = node;
    }
  }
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
  if (whole_.spread) return whole_.spread->at_outline(labels, 1, every_rank);
  labels.resize(nodes.own());
  const std::vector<int> by_id = gathered(comm, std::move(labels));
  std::vector<int> whole(ids_.size());
  for (std::size_t node = 0; node < whole.size(); ++node) whole[node] = by_id[ids_[node]];
  return whole;
}

}  // namespace sheaf::detail
