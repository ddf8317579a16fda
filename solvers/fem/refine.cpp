#include <algorithm>
#include <atomic>
#include <climits>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "sheaf/kernels/host/detail/first_touch.hpp"
#include "sheaf/solvers/fem/detail/element.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"
#include "sheaf/solvers/fem/detail/mesh_spread.hpp"

namespace sheaf {
namespace {

using detail::Point;
using detail::Reference;

/// The corners of each child, inside the parent.
std::vector<std::vector<Point>> child_corners(const Reference& linear) {
  std::vector<std::vector<Point>> children;
  const auto between = [&](int a, int b) {
    const Point& p = linear.nodes[a];
    const Point& q = linear.nodes[b];
    return Point{(p[0] + q[0]) / 2, (p[1] + q[1]) / 2, (p[2] + q[2]) / 2};
  };
  for (int corner = 0; corner < linear.corners; ++corner) {
    children.emplace_back();
    for (int a = 0; a < linear.corners; ++a) children.back().push_back(between(corner, a));
  }
  if (linear.element == Element::tri3)
    children.push_back({between(1, 2), between(2, 0), between(0, 1)});
  for (int end = 0; linear.element == Element::wedge6 && end < 2; ++end) {
    children.emplace_back();
    for (int a = 0; a < 6; ++a)
      children.back().push_back(between(3 * end + (a + 1) % 3, a / 3 * 3 + (a + 2) % 3));
  }
  if (linear.element == Element::tet4) {
    // Bey's (1995) four inner children, which keep the shapes stable, all with the parent's hand.
    children.push_back({between(0, 1), between(0, 2), between(0, 3), between(1, 3)});
    children.push_back({between(1, 2), between(0, 2), between(0, 1), between(1, 3)});
    children.push_back({between(0, 2), between(0, 3), between(1, 3), between(2, 3)});
    children.push_back({between(1, 3), between(1, 2), between(0, 2), between(2, 3)});
  }
  return children;
}

/// A node of the children, seen from the parent.
struct Site {
  Point xi;
  int parent_node;  ///< Or -1 if it is new.
  std::vector<double> shape;
  /// The corners that it lies between, and its weights on them in 64ths. Neighbours agree on these.
  std::vector<std::pair<int, unsigned>> corners;

  /// Whether it is new, and on an edge or a face.
  [[nodiscard]] bool between_cells() const { return parent_node < 0 && corners.size() <= 4; }
};

struct Split {
  std::vector<Site> sites;
  std::vector<int> children;  ///< The sites of each child.

  explicit Split(const Reference& element) {
    const Reference& linear = detail::reference(element.linear);
    for (const std::vector<Point>& corners : child_corners(linear)) {
      for (const Point& node : element.nodes) {
        const Point xi = linear.map(corners, node);
        children.push_back(
            static_cast<int>(std::ranges::find(sites, xi, &Site::xi) - sites.begin()));
        if (children.back() < std::ssize(sites)) continue;
        Site& site = sites.emplace_back(Site{xi, element.node_at(xi), element.shape(xi), {}});
        const std::vector<double> weights = linear.shape(xi);
        for (int c = 0; c < linear.corners; ++c) {
          if (const auto weight = std::lround(64 * weights[c]); weight != 0)
            site.corners.emplace_back(c, weight);
        }
      }
    }
  }
};

/// Up to four (corner, weight) pairs in ascending order: a place on an edge or a face.
using Place = std::array<std::uint64_t, 4>;

/// Numbers the nodes as the cells first meet them, which keeps neighbours near in memory. A visit
/// is one site of one cell, and the visits are counted in that order.
class Refiner {
 public:
  explicit Refiner(const Mesh& coarse) : coarse_(coarse) {
    for (int dimension = 3; dimension >= 0; --dimension) {
      for (const CellBlock& block : coarse.blocks) {
        if (dimension_of(block.element) != dimension) continue;
        const Run& run = runs_.emplace_back(
            Run{&block, Split(detail::reference(block.element)), nodes_of(block.element), visits_});
        visits_ += static_cast<int>(block.cells() * std::ssize(run.split.sites));
      }
    }
    detail::resize_on_threads(first_, visits_);
    match_old_nodes();
    match_new_nodes();
  }

  Mesh refined(std::vector<detail::NodeLabel>* labels) {
    Mesh fine{{}, std::vector<CellBlock>(runs_.size()), coarse_.groups, coarse_.periodic};
    const std::vector<int> numbers = number_nodes();
    detail::resize_on_threads(fine.points, 3 * static_cast<std::size_t>(numbers.back()));
    std::vector<detail::NodeLabel> fine_labels(labels != nullptr ? fine.nodes() : 0);
    for_each_visit([&](int visit, const Site& site, const int* parent) {
      if (first_[visit] != visit) return;
      Point x{};
      for (std::size_t a = 0; a < site.shape.size(); ++a)
        x = detail::plus(x, detail::point_of(coarse_.points, parent[a]), site.shape[a]);
      std::ranges::copy(x, &fine.points[3 * std::int64_t{numbers[visit]}]);
      if (labels != nullptr) fine_labels[numbers[visit]] = label_of(site, parent, *labels);
    });
    if (labels != nullptr) *labels = std::move(fine_labels);
    for (const Run& run : runs_)
      fine.blocks[run.block - coarse_.blocks.data()] = children_of(run, numbers);
    return fine;
  }

 private:
  struct Run {
    const CellBlock* block;
    Split split;
    std::int64_t size;  ///< Nodes per cell.
    int first_visit;
  };

  /// Calls work(visit, site, the cell's nodes), on all threads.
  template <class Work>
  void for_each_visit(const Work& work) const {
    for (const Run& run : runs_) {
      const std::int64_t cells = run.block->cells();
#pragma omp parallel for if (cells > 1000)
      for (std::int64_t cell = 0; cell < cells; ++cell) {
        auto visit = static_cast<int>(run.first_visit + cell * std::ssize(run.split.sites));
        for (const Site& site : run.split.sites)
          work(visit++, site, &run.block->nodes[cell * run.size]);
      }
    }
  }

  void match_old_nodes() {
    std::vector<int> earliest(coarse_.nodes(), INT_MAX);
    for_each_visit([&](int visit, const Site& site, const int* parent) {
      if (site.parent_node < 0) return;
      const std::atomic_ref slot(earliest[parent[site.parent_node]]);
      for (int seen = slot.load(std::memory_order_relaxed);
           visit < seen && !slot.compare_exchange_weak(seen, visit);) {
      }
    });
    for_each_visit([&](int visit, const Site& site, const int* parent) {
      first_[visit] = site.parent_node < 0 ? visit : earliest[parent[site.parent_node]];
    });
  }

  [[nodiscard]] Place place_of(int visit) const {
    const Run& run = *std::prev(std::ranges::upper_bound(runs_, visit, {}, &Run::first_visit));
    const auto [cell, site] =
        std::div(visit - run.first_visit, static_cast<int>(run.split.sites.size()));
    Place place{};
    for (std::size_t used = 0; const auto& [corner, weight] : run.split.sites[site].corners)
      place[used++] = std::uint64_t{64} * run.block->nodes[cell * run.size + corner] + weight;
    std::ranges::sort(place);
    return place;
  }

  /// The visits to one place meet at its lowest corner.
  void match_new_nodes() {
    std::vector<int> ends(coarse_.nodes() + 1);
    const auto claim = [&](const Site& site, const int* parent) {
      int lowest = INT_MAX;
      for (const auto& corner : site.corners) lowest = std::min(lowest, parent[corner.first]);
      return std::atomic_ref(ends[lowest + 1]).fetch_add(1, std::memory_order_relaxed);
    };
    for_each_visit([&](int, const Site& site, const int* parent) {
      if (site.between_cells()) claim(site, parent);
    });
    std::vector<int> gathered;
    detail::resize_on_threads(gathered, std::reduce(ends.begin(), ends.end()));
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0);
    for_each_visit([&](int visit, const Site& site, const int* parent) {
      if (site.between_cells()) gathered[claim(site, parent)] = visit;
    });
#pragma omp parallel if (gathered.size() > 10000)
    {
      std::vector<std::pair<Place, int>> places;
#pragma omp for schedule(dynamic, 1024)
      for (std::int64_t node = 0; node < coarse_.nodes(); ++node) {
        places.clear();
        for (int k = ends[node]; k < ends[node + 1]; ++k)
          places.emplace_back(place_of(gathered[k]), gathered[k]);
        std::ranges::sort(places);
        for (std::size_t k = 1; k < places.size(); ++k) {
          if (places[k].first == places[k - 1].first)
            first_[places[k].second] = first_[places[k - 1].second];
        }
      }
    }
  }

  /// For each visit, and at the end, how many nodes came before.
  [[nodiscard]] std::vector<int> number_nodes() const {
    std::vector<int> numbers;
    detail::resize_on_threads(numbers, visits_ + 1);
    int count = 0;
    for (int visit = 0; visit < visits_; ++visit) {
      numbers[visit] = count;
      count += first_[visit] == visit ? 1 : 0;
    }
    numbers[visits_] = count;
    return numbers;
  }

  static detail::NodeLabel label_of(const Site& site, const int* parent,
                                    const std::vector<detail::NodeLabel>& labels) {
    if (site.parent_node >= 0) return labels[parent[site.parent_node]];
    detail::NodeLabel sum{};
    for (const auto& [corner, weight] : site.corners) {
      using detail::scramble;
      const auto [low, high] = labels[parent[corner]];
      sum[0] += scramble(scramble(scramble(low + 1) + weight) ^ high);
      sum[1] += scramble(scramble(scramble(~high) - weight) + low);
    }
    return sum;
  }

  [[nodiscard]] CellBlock children_of(const Run& run, const std::vector<int>& numbers) const {
    const CellBlock& block = *run.block;
    const std::vector<int>& sites = run.split.children;
    const std::int64_t cells = block.cells();
    const std::int64_t each = std::ssize(sites) / run.size;
    CellBlock children{block.element, {}, block.groups, {}};
    detail::resize_on_threads(children.nodes, cells * sites.size());
    detail::resize_on_threads(children.tags, block.tags.size() * each);
#pragma omp parallel for if (cells > 1000)
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      const int* first = &first_[run.first_visit + cell * run.split.sites.size()];
      std::ranges::transform(sites, &children.nodes[cell * sites.size()],
                             [&](int site) { return numbers[first[site]]; });
      if (!block.tags.empty()) std::fill_n(&children.tags[cell * each], each, block.tags[cell]);
    }
    return children;
  }

  const Mesh& coarse_;
  std::vector<Run> runs_;
  int visits_ = 0;
  std::vector<int> first_;  ///< For each visit, the first to the same node.
};

}  // namespace

Mesh detail::refine_once(const Mesh& mesh, std::vector<NodeLabel>* labels) {
  return Refiner(mesh).refined(labels);
}

void detail::require_refinable(const Mesh& mesh, int times) {
  if (times < 0)
    throw std::invalid_argument("a mesh cannot be refined " + std::to_string(times) + " times");
  if (times == 0) return;
  if (mesh.spread)
    throw std::invalid_argument("a mesh is refined before it is spread, or as it is");
  check_indices(mesh);
  double references = 0;
  for (const CellBlock& block : mesh.blocks) {
    if (reference(block.element).linear == Element::pyramid5)
      throw std::invalid_argument("pyramids cannot be refined; make a finer mesh");
    references +=
        std::ldexp(static_cast<double>(block.nodes.size()), times * dimension_of(block.element));
  }
  require_mesh_fits(std::ldexp(static_cast<double>(mesh.nodes()), times * mesh.dimension()),
                    references);
}

Mesh refine(Mesh mesh, int times) {
  detail::require_refinable(mesh, times);
  if (times == 0) return mesh;
  for (; times > 0; --times) mesh = detail::refine_once(mesh, nullptr);
  remove_unused_nodes(mesh);  // from boundary cells that are no face of the body
  return mesh;
}

}  // namespace sheaf
