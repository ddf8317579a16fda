// From parts, which share nodes, to pieces: each node gets one owner, and each rank every cell at
// its nodes. No rank ever holds more than its share.

#include <algorithm>
#include <climits>
#include <utility>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"
#include "sheaf/solvers/fem/detail/mesh_spread.hpp"

namespace sheaf {
namespace detail {
namespace {

/// The ranks that have a node meet at one that its label picks.
class Rendezvous {
 public:
  Rendezvous(const std::vector<NodeLabel>& labels, const Communicator& comm)
      : comm_(comm), asked_(comm.size()) {
    std::vector<std::vector<NodeLabel>> lists(comm.size());
    for (int node = 0; node < std::ssize(labels); ++node) {
      const std::size_t home = scramble(labels[node][0]) % comm.size();
      asked_[home].push_back(node);
      lists[home].push_back(labels[node]);
    }
    lists = swap_lists(comm, std::move(lists));
    for (int rank = 0; rank < comm.size(); ++rank) {
      for (int k = 0; k < std::ssize(lists[rank]); ++k)
        visitors_.push_back({lists[rank][k], rank, k});
      lists[rank] = {};
    }
    std::sort(visitors_.begin(), visitors_.end());
  }

  /// Replaces each node's value by one of those, not negative, that its holders gave; by -1 if
  /// there is none. The label picks among several, which shares the nodes between two ranks evenly.
  void agree(std::vector<int>& values) const {
    std::vector<std::vector<int>> lists(asked_.size());
    for (std::size_t home = 0; home < lists.size(); ++home) {
      for (const int node : asked_[home]) lists[home].push_back(values[node]);
    }
    lists = swap_lists(comm_, std::move(lists));
    std::vector<int> offers;
    for (auto first = visitors_.begin(), last = first; first != visitors_.end(); first = last) {
      offers.clear();
      for (; last != visitors_.end() && last->label == first->label; ++last) {
        if (lists[last->rank][last->place] >= 0) offers.push_back(lists[last->rank][last->place]);
      }
      const int chosen =
          offers.empty() ? -1 : offers[(scramble(first->label[0]) >> 32U) % offers.size()];
      for (; first != last; ++first) lists[first->rank][first->place] = chosen;
    }
    lists = swap_lists(comm_, std::move(lists));
    for (std::size_t home = 0; home < lists.size(); ++home) {
      for (std::size_t k = 0; k < asked_[home].size(); ++k)
        values[asked_[home][k]] = lists[home][k];
    }
  }

 private:
  struct Visitor {
    NodeLabel label;
    int rank;
    int place;
    auto operator<=>(const Visitor&) const = default;
  };

  Communicator comm_;
  std::vector<std::vector<int>> asked_;  ///< The nodes whose home each rank is.
  std::vector<Visitor> visitors_;
};

/// The id of each node of a part, or -1 for one that is in no rank's body. Sets `starts`.
std::vector<int> number_nodes(const Mesh& part, std::vector<NodeLabel> labels, int body,
                              const Communicator& comm, std::vector<std::int64_t>& starts) {
  const Rendezvous meeting(labels, comm);
  labels = {};
  std::vector<int> values(part.nodes(), -1);
  for (const CellBlock& block : part.blocks) {
    if (dimension_of(block.element) != body) continue;
    for (const int node : block.nodes) values[node] = comm.rank();
  }
  meeting.agree(values);
  starts = starts_of(comm, std::ranges::count(values, comm.rank()));
  require(std::adjacent_find(starts.begin(), starts.end()) == starts.end(),
          "the mesh is too small to be held in parts by this many ranks");
  if (starts.back() >= INT_MAX) throw std::length_error("a mesh has at most 2147483646 nodes");
  auto next = static_cast<int>(starts[comm.rank()]);
  for (int& value : values) value = value == comm.rank() ? next++ : -1;
  meeting.agree(values);
  return values;
}

/// Sends each cell, whose nodes are ids, to their owners.
void trade_cells(CellBlock& block, const std::vector<std::int64_t>& starts,
                 const Communicator& comm) {
  const bool tagged =
      reduced(comm, Reduce::min, std::int64_t{std::ssize(block.tags) == block.cells()}) != 0;
  const std::int64_t size = nodes_of(block.element);
  const std::int64_t cells = block.cells();
  std::vector<std::vector<int>> nodes(comm.size());
  std::vector<std::vector<std::int64_t>> tags(comm.size());
  std::vector<std::int64_t> last_sent(comm.size(), -1);
  std::int64_t kept = 0;
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    const std::span own(&block.nodes[cell * size], size);
    bool stays = false;
    for (const int id : own) {
      if (id >= starts[comm.rank()] && id < starts[comm.rank() + 1]) {
        stays = true;
        continue;
      }
      const auto rank = std::ranges::upper_bound(starts, id) - starts.begin() - 1;
      if (std::exchange(last_sent[rank], cell) == cell) continue;
      nodes[rank].insert(nodes[rank].end(), own.begin(), own.end());
      if (tagged) tags[rank].push_back(block.tags[cell]);
    }
    if (!stays) continue;
    for (std::int64_t a = 0; a < size; ++a) block.nodes[kept * size + a] = own[a];
    if (tagged) block.tags[kept] = block.tags[cell];
    ++kept;
  }
  const auto append = [&](auto& all, std::size_t count, const auto& lists) {
    all.resize(count);
    for (const auto& list : lists) count += list.size();
    all.reserve(count);
    for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
  };
  append(block.nodes, kept * size, swap_lists(comm, std::move(nodes)));
  append(block.tags, tagged ? kept : 0, swap_lists(comm, std::move(tags)));
}

/// Takes the body's cells out of `part`, whose nodes are ids.
MeshSpread make_piece(Mesh& part, const std::vector<int>& ids,
                      const std::vector<std::int64_t>& starts, int body, const Communicator& comm) {
  const std::int64_t first = starts[comm.rank()];
  MeshSpread spread;
  MeshPiece piece;
  piece.own_nodes = static_cast<int>(starts[comm.rank() + 1] - first);
  piece.mesh.groups = part.groups;
  const auto owns = [&](int id) { return id >= first && id < first + piece.own_nodes; };
  std::vector<std::int64_t> ghosts;
  for (CellBlock& block : part.blocks) {
    CellBlock& own = piece.mesh.blocks.emplace_back(CellBlock{block.element, {}, block.groups, {}});
    if (dimension_of(block.element) != body) continue;
    std::swap(own, block);
    spread.cells += own.cells();
    trade_cells(own, starts, comm);
    std::ranges::copy_if(own.nodes, std::back_inserter(ghosts), std::not_fn(owns));
    sort_and_drop_repeats(ghosts);
  }
  spread.cells = reduced(comm, Reduce::sum, spread.cells);
  spread.nodes = Ghosts(comm, piece.own_nodes, {ghosts.begin(), ghosts.end()});
  for (CellBlock& block : piece.mesh.blocks) {
    for (int& node : block.nodes)
      node = static_cast<int>(owns(node) ? node - first : spread.nodes.place_of(node));
  }
  piece.nodes.resize(piece.own_nodes + ghosts.size());
  for (std::int64_t node = 0; node < std::ssize(piece.nodes); ++node)
    piece.nodes[node] = static_cast<int>(spread.nodes.id_at(node));
  piece.mesh.points.resize(3 * piece.nodes.size());
  for (std::size_t node = 0; node < ids.size(); ++node) {
    if (owns(ids[node]))
      std::copy_n(&part.points[3 * node], 3, &piece.mesh.points[3 * (ids[node] - first)]);
  }
  spread.nodes.fill(piece.mesh.points, 3);
  spread.piece = std::make_shared<const MeshPiece>(std::move(piece));
  return spread;
}

}  // namespace
}  // namespace detail

Mesh spread_mesh(MeshPart part, const Communicator& ranks, const SpreadOptions& options) {
  using namespace detail;
  Mesh& mesh = part.mesh;
  check_indices(mesh);
  require(std::ssize(part.node_tags) == mesh.nodes(), "a part needs a tag for each node");
  require(ranks.size() > 1, "a mesh is spread over two ranks or more");
  align_blocks(std::array{&mesh}, ranks);
  const auto body = static_cast<int>(reduced(ranks, Reduce::max, std::int64_t{mesh.dimension()}));
  require(body >= 2, "the mesh has no surface or volume cells");
  std::vector<NodeLabel> labels(part.node_tags.size());
  std::ranges::transform(part.node_tags, labels.begin(),
                         [](std::uint64_t tag) { return NodeLabel{tag, 0}; });
  part.node_tags = {};
  require_refinable(mesh, options.refinements);
  for (int times = 0; times < options.refinements; ++times) mesh = refine_once(mesh, &labels);

  std::vector<std::int64_t> starts;
  const std::vector<int> ids = number_nodes(mesh, std::move(labels), body, ranks, starts);
  for (CellBlock& block : mesh.blocks) {
    for (int& node : block.nodes) node = ids[node];
  }
  MeshSpread spread = make_piece(mesh, ids, starts, body, ranks);
  mesh.points = {};
  return outline_of(std::move(spread), std::move(mesh), options);
}

}  // namespace sheaf
