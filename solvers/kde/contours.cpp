#include "sheaf/solvers/kde/detail/contours.hpp"

#include <algorithm>
#include <cstdint>

namespace sheaf::detail {
namespace {

struct Node {
  int column;
  int row;
};

/// East, north, west and south: each is a left turn from the last.
Node beside(const Node& node, int side) {
  constexpr std::array<int, 4> cosine{1, 0, -1, 0};
  return {node.column + cosine[side % 4], node.row + cosine[(side + 3) % 4]};
}

double twice_the_area(const KdeRegion::Ring& ring) {
  double sum = 0;
  for (std::size_t k = 2; k < ring.size(); ++k) {
    sum += (ring[k - 1][0] - ring[0][0]) * (ring[k][1] - ring[0][1]) -
           (ring[k][0] - ring[0][0]) * (ring[k - 1][1] - ring[0][1]);
  }
  return sum;
}

/// Nodes that touch only at a corner are in different polygons.
class Tracer {
 public:
  Tracer(const NodeField& field, double level) : field_(field), level_(level) {}

  [[nodiscard]] std::vector<KdeRegion::Polygon> all() {
    std::vector<KdeRegion::Polygon> polygons;
    for (int row = 0; row < std::ssize(field_.y); ++row) {
      for (int column = 0; column < std::ssize(field_.x); ++column) {
        if (!inside({column, row}) || (marks_[index({column, row})] & flooded) != 0) continue;
        // Nothing of it lies south of its first node, so that side is on the outline.
        KdeRegion::Polygon polygon{trace({column, row}, 3)};
        add_holes({column, row}, polygon);
        if (twice_the_area(polygon[0]) > 0) polygons.push_back(std::move(polygon));
      }
    }
    return polygons;
  }

 private:
  static constexpr unsigned flooded = 16;  ///< The lower bits mark the sides that are traced.

  [[nodiscard]] bool exists(const Node& node) const {
    return node.column >= 0 && node.column < std::ssize(field_.x) && node.row >= 0 &&
           node.row < std::ssize(field_.y);
  }
  [[nodiscard]] std::int64_t index(const Node& node) const {
    return node.row * std::ssize(field_.x) + node.column;
  }
  [[nodiscard]] bool inside(const Node& node) const {
    return exists(node) && field_.values[index(node)] >= level_;
  }

  [[nodiscard]] std::array<double, 2> crossing(const Node& in, const Node& out) const {
    const double x = field_.x[in.column];
    const double y = field_.y[in.row];
    if (!exists(out)) return {x, y};
    const double high = field_.values[index(in)];
    // Off the nodes, so that rings do not touch.
    const double share =
        std::clamp((high - level_) / (high - field_.values[index(out)]), 1e-4, 1 - 1e-4);
    return {x + share * (field_.x[out.column] - x), y + share * (field_.y[out.row] - y)};
  }

  /// With the inside on the left, from a side of a node that faces the outside.
  KdeRegion::Ring trace(Node node, int side) {
    KdeRegion::Ring ring;
    while ((marks_[index(node)] & 1U << side) == 0) {
      marks_[index(node)] |= 1U << side;
      const std::array<double, 2> point = crossing(node, beside(node, side));
      if (ring.empty() || point != ring.back()) ring.push_back(point);
      const Node ahead = beside(node, side + 1);
      if (!inside(ahead)) {
        side = (side + 1) % 4;
      } else if (inside(beside(ahead, side))) {
        node = beside(ahead, side);
        side = (side + 3) % 4;
      } else {
        node = ahead;
      }
    }
    if (ring.size() > 1 && ring.front() == ring.back()) ring.pop_back();
    return ring;
  }

  void add_holes(const Node& first, KdeRegion::Polygon& polygon) {
    std::vector<Node> open{first};
    marks_[index(first)] |= flooded;
    while (!open.empty()) {
      const Node node = open.back();
      open.pop_back();
      for (int side = 0; side < 4; ++side) {
        const Node other = beside(node, side);
        if (!inside(other)) {
          if ((marks_[index(node)] & 1U << side) == 0) polygon.push_back(trace(node, side));
        } else if ((marks_[index(other)] & flooded) == 0) {
          marks_[index(other)] |= flooded;
          open.push_back(other);
        }
      }
    }
  }

  const NodeField& field_;
  double level_;
  std::vector<std::uint8_t> marks_ = std::vector<std::uint8_t>(field_.values.size());
};

}  // namespace

std::vector<KdeRegion::Polygon> polygons_above(const NodeField& field, double level) {
  return Tracer(field, level).all();
}

}  // namespace sheaf::detail
