// Gauss rules on every shape, as products of rules on a line. A shape that tapers is a collapsed
// cube, whose Jacobian the Gauss-Jacobi weight (1 - x)^alpha absorbs (Stroud, 1971).

#include <cmath>

#include "sheaf/solvers/fem/detail/element.hpp"

namespace sheaf::detail {
namespace {

/// The Jacobi polynomial of this degree for the weight (1 - x)^alpha on [0, 1].
double jacobi(int degree, int alpha, double x) {
  const double s = 2 * x - 1;
  double previous = 1;
  double value = (alpha + (alpha + 2) * s) / 2;
  for (int n = 2; n <= degree; ++n) {
    const double c = 2 * n + alpha;
    const double next = ((c - 1) * (c * (c - 2) * s + alpha * alpha) * value -
                         2 * (n + alpha - 1) * (n - 1) * c * previous) /
                        (2 * n * (n + alpha) * (c - 2));
    previous = value;
    value = next;
  }
  return degree == 0 ? 1 : value;
}

struct LineRule {
  std::vector<double> points;
  std::vector<double> weights;
};

LineRule line_rule(int n, int alpha) {
  // The roots of each degree lie between those of the degree before.
  std::vector<double> roots;
  for (int degree = 1; degree <= n; ++degree) {
    roots.push_back(1);
    double from = 0;
    for (double& root : roots) {
      double low = from;
      double high = from = root;
      const bool rising = jacobi(degree, alpha, low) < 0;
      for (int halving = 0; halving < 60; ++halving) {
        root = (low + high) / 2;
        ((jacobi(degree, alpha, root) < 0) == rising ? low : high) = root;
      }
    }
  }
  // Christoffel's formula; the squared norm of degree k is 1 / (2k + alpha + 1).
  LineRule rule{roots, {}};
  for (const double x : roots) {
    double sum = 0;
    for (int k = 0; k < n; ++k) sum += (2 * k + alpha + 1) * std::pow(jacobi(k, alpha, x), 2);
    rule.weights.push_back(1 / sum);
  }
  return rule;
}

}  // namespace

Quadrature symmetric_rule(const CellShape& cell) {
  const int corners = cell.dimension + 1;
  const double near = (1 - 1 / std::sqrt(corners + 1.0)) / corners;
  Quadrature rule{{}, std::vector(corners, 1.0 / corners / cell.cells_per_cube())};
  for (int corner = 0; corner < corners; ++corner) {
    Point& point = rule.points.emplace_back();
    for (int d = 0; d < cell.dimension; ++d)
      point[d] = d + 1 == corner ? 1 - cell.dimension * near : near;
  }
  return rule;
}

Quadrature gauss_rule(const CellShape& cell, int n) {
  Quadrature rule{{Point{}}, {1.0}};
  for (int axis = 0; axis < cell.dimension; ++axis) {
    const LineRule line = line_rule(n, cell.tapers(axis) ? axis : 0);
    Quadrature wider;
    for (int i = 0; i < n; ++i) {
      for (std::size_t q = 0; q < rule.points.size(); ++q) {
        Point& point = wider.points.emplace_back(rule.points[q]);
        for (int d = 0; cell.tapers(axis) && d < axis; ++d) point[d] *= 1 - line.points[i];
        point[axis] = line.points[i];
        wider.weights.push_back(rule.weights[q] * line.weights[i]);
      }
    }
    rule = wider;
  }
  return rule;
}

}  // namespace sheaf::detail
