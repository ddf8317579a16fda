#include "sheaf/solvers/fem/detail/knots.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <set>
#include <utility>

#include "sheaf/solvers/fem/detail/node_tree.hpp"

namespace sheaf::detail {
namespace {

/// It bounds the search in a formula that oscillates for ever.
constexpr std::size_t most_knots = 4096;

/// The temperatures of its tables, and all its numbers, of which any may be a melting point.
std::set<double> numbers_in(const std::vector<double>& code) {
  std::set<double> numbers{0};
  for (std::size_t k = 0; k < code.size();) {
    const auto operation = static_cast<Formula::Operation>(static_cast<int>(code[k++]));
    if (operation == Formula::Operation::number) {
      if (std::isfinite(code[k])) numbers.insert(code[k]);
      ++k;
    }
    for (int rows = operation == Formula::Operation::table ? static_cast<int>(code[k++]) : 0;
         rows > 0; --rows, k += 2)
      numbers.insert(code[k]);
  }
  return numbers;
}

/// Whether three Gauss points agree with a fine Simpson's rule. That goes to just inside the ends,
/// so it sees the narrowest peak at a knot, but not a jump there.
bool is_resolved(const Formula& formula, const std::array<double, 3>& point, double from,
                 double to) {
  const auto at = [&](double share) {
    const double temperature = share == 0   ? std::nextafter(from, to)
                               : share == 1 ? std::nextafter(to, from)
                                            : std::lerp(from, to, share);
    const double value = formula(temperature, point);
    return std::isfinite(value) ? value : 0;
  };
  constexpr int parts = 128;
  double mean = 0;
  double gross = 0;
  for (int k = 0; k <= parts; ++k) {
    const double term = (k % parts == 0 ? 1 : 2 + 2 * (k % 2)) * at(1.0 * k / parts) / (3 * parts);
    mean += term;
    gross += std::abs(term);
  }
  const double aside = std::sqrt(0.15);
  const double gauss = (5 * at(0.5 - aside) + 8 * at(0.5) + 5 * at(0.5 + aside)) / 18;
  return std::abs(gauss - mean) <= 1e-9 * gross;
}

std::set<double> knots_at(const Formula& formula, const std::array<double, 3>& point) {
  std::set<double> knots = numbers_in(formula.code());
  const double reach = 10 * std::max({1.0, -*knots.begin(), *knots.rbegin()});
  knots.insert({-reach, reach});
  std::deque<std::pair<double, double>> open;
  for (auto knot = std::next(knots.begin()); knot != knots.end(); ++knot)
    open.emplace_back(*std::prev(knot), *knot);
  for (; !open.empty() && knots.size() < most_knots; open.pop_front()) {
    const auto [from, to] = open.front();
    // Both rules are right on the whole of a curve that is odd about its middle, so try two parts.
    const double cut = std::lerp(from, to, 0.375);
    if (to - from <= 1e-9 * (1 + std::abs(from)) ||
        (is_resolved(formula, point, from, cut) && is_resolved(formula, point, cut, to)))
      continue;
    const double middle = std::midpoint(from, to);
    knots.insert(middle);
    open.insert(open.end(), {{from, middle}, {middle, to}});
  }
  return knots;
}

bool uses_place(const Formula& formula) {
  using enum Formula::Operation;
  return formula.uses(x) || formula.uses(y) || formula.uses(z);
}

}  // namespace

std::vector<double> knots_of(const Formula& formula, std::span<const double> points) {
  Bounds box;
  for (int node = 0; node < std::ssize(points) / 3; ++node) box.add(point_of(points, node), 0);
  const auto& [low, high] = box;
  Point point{};
  for (int d = 0; d < 3; ++d) point[d] = std::midpoint(low[d], high[d]);
  std::set<double> knots = knots_at(formula, point);
  for (int corner = 0; corner < 8 && uses_place(formula); ++corner) {
    for (int d = 0; d < 3; ++d) point[d] = (corner >> d) % 2 == 0 ? low[d] : high[d];
    knots.merge(knots_at(formula, point));
  }
  return {knots.begin(), knots.end()};
}

Notes notes_on_capacities(const FemProblem& problem) {
  for (const Material& material : problem.materials) {
    const auto found = material.properties.find(Property::heat_capacity);
    if (found == material.properties.end()) continue;
    const auto& formula = found->second[0].of_temperature;
    if (formula && (uses_place(*formula) || formula->uses(Formula::Operation::time))) {
      return {{"moving_capacity",
               "a heat capacity varies with the temperature and also with place or time, so a step "
               "may pass over a narrow peak and lose its latent heat; check with shorter steps"}};
    }
  }
  return {};
}

}  // namespace sheaf::detail
