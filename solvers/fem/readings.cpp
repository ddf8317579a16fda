#include "sheaf/solvers/fem/detail/readings.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "sheaf/solvers/fem/detail/material_sites.hpp"

namespace sheaf::detail {
namespace {

using Values = std::vector<double>;

/// Twins in a symmetric body differ by rounding, so the first of those this near the top is taken.
constexpr double twin = 1e-5;

int derived_count(const FemProblem& problem) { return components_of(problem.physics) == 1 ? 3 : 6; }

/// The stress within a material, or nothing if the place is not in or on it.
Values within(const Location& place, const FemState& state, int material, int width) {
  Values sum(width);
  const bool own = state.materials[place.block] == material;
  bool beside = false;
  for (std::size_t a = 0; a < place.nodes.size(); ++a) {
    if (std::abs(place.weights[a]) < 1e-6) continue;
    const MaterialSide* side = side_at(state, place.nodes[a], material);
    if (side == nullptr && !own) return {};
    beside |= side != nullptr;
    const double* values = side != nullptr ? side->derived.data()
                                           : &state.derived[std::int64_t{place.nodes[a]} * width];
    for (int c = 0; c < width; ++c) sum[c] += place.weights[a] * values[c];
  }
  return beside ? sum : Values();
}

void read_sides(const std::vector<Location>& places, const FemProblem& problem,
                const FemState& state, const Communicator& comm,
                std::vector<ProbeResult>& results) {
  const int width = derived_count(problem);
  for (int m = 0; m < std::ssize(problem.materials); ++m) {
    Values all(places.size() * (width + 1));
    for (std::size_t p = 0; p < places.size(); ++p) {
      const Values found = places[p].nodes.empty() ? Values() : within(places[p], state, m, width);
      std::ranges::copy(found, &all[p * (width + 1)]);
      all[p * (width + 1) + width] = found.empty() ? 0 : 1;
    }
    reduce_all(comm, Reduce::sum, all);
    for (std::size_t p = 0; p < places.size(); ++p) {
      const double* found = &all[p * (width + 1)];
      if (found[width] > 0) results[p].sides[m].assign(found, found + width);
    }
  }
}

void read_places(const std::vector<Location>& places, const FemProblem& problem,
                 const FemState& state, const Communicator& comm,
                 std::vector<ProbeResult>& results) {
  results.resize(places.size());
  if (places.empty()) return;
  const auto read = [&](const Values& nodal, int count, Values ProbeResult::* member) {
    if (nodal.empty()) return;
    std::vector<Values> each = values_at(places, nodal, count, comm);
    for (std::size_t p = 0; p < places.size(); ++p) results[p].*member = std::move(each[p]);
  };
  read(state.values, components_of(problem.physics), &ProbeResult::values);
  read(state.derived, derived_count(problem), &ProbeResult::derived);
  read(state.strain, 6, &ProbeResult::strain);
  if (!state.plastic_strain.empty()) {
    const std::vector<Values> each = values_at(places, state.plastic_strain, 1, comm);
    for (std::size_t p = 0; p < places.size(); ++p)
      results[p].plastic_strain = std::max(each[p][0], 0.0);
  }
  if (!state.sides.empty()) read_sides(places, problem, state, comm, results);
  for (std::size_t p = 0; p < places.size(); ++p) {
    if (places[p].outside > furthest_outside) results[p] = {};
    results[p].outside = places[p].outside;
  }
}

/// Of the own nodes and the sides whose values are enough. The numbers of a spread mesh's nodes
/// depend on the ranks, so the first is that of the least z, then y, then x, as in a box.
Point lowest_place(const Subdomain& part, const FemState& state, const Values& values,
                   double enough) {
  const auto from_z = [](const Point& p) { return Point{p[2], p[1], p[0]}; };
  const Ghosts& nodes = part.nodes;
  Point lowest{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  for (std::int64_t k = 0; k < std::ssize(values); ++k) {
    const std::int64_t id = k < nodes.own() ? nodes.first() + k : state.sides[k - nodes.own()].node;
    if (values[k] >= enough && nodes.owns(id))
      lowest = std::min(lowest, from_z(point_of(part.mesh().points, id - nodes.first())));
  }
  return from_z(std::ranges::min(gathered(nodes.communicator(), std::vector{lowest})));
}

/// The greatest of a measure over the own nodes, and then over the sides of materials.
template <class Measure>
Peak greatest(const Subdomain& part, const FemState& state, bool sides, const Measure& measure) {
  const std::int64_t own = part.nodes.own();
  Values values(own + (sides ? state.sides.size() : 0));
#pragma omp parallel for if (values.size() > 10000)
  for (std::int64_t k = 0; k < std::ssize(values); ++k) values[k] = measure(k);
  const Communicator& comm = part.nodes.communicator();
  const double most = reduced(comm, Reduce::max, std::ranges::max(values));
  const double least = reduced(comm, Reduce::min, std::ranges::min(values));
  const double enough =
      most - twin * std::min(most - least + 1e-3 * std::abs(most), std::abs(most));
  if (part.whole().spread) return {most, lowest_place(part, state, values, enough), state.time};
  std::int64_t node = part.whole().nodes() - 1;
  for (std::int64_t k = 0; k < std::ssize(values); ++k) {
    if (values[k] >= enough)
      node = std::min<std::int64_t>(node, k < own ? part.in_whole(k) : state.sides[k - own].node);
  }
  return {most, point_of(part.whole().points, reduced(comm, Reduce::min, node)), state.time};
}

/// Of a stress with itself, it is the square of the von Mises stress.
double deviatoric_product(const double* a, const double* b) {
  double sum = 0;
  for (int c = 0; c < 3; ++c)
    sum += (a[c] - a[(c + 1) % 3]) * (b[c] - b[(c + 1) % 3]) / 2 + 3 * a[3 + c] * b[3 + c];
  return sum;
}

/// The greatest norm of a cos t - b sin t, where b may be null.
template <class Product>
double amplitude(const double* a, const double* b, const Product& product) {
  if (b == nullptr) return std::sqrt(product(a, a));
  const double aa = product(a, a);
  const double bb = product(b, b);
  return std::sqrt((aa + bb) / 2 + std::hypot((aa - bb) / 2, product(a, b)));
}

Peak negated(Peak peak) {
  peak.value = 0 - peak.value;
  return peak;
}

}  // namespace

std::vector<Values> values_at(const std::vector<Location>& places, const Values& nodal, int count,
                              const Communicator& comm) {
  Values all;
  for (const Location& place : places)
    std::ranges::copy(place.interpolate(nodal, count), std::back_inserter(all));
  if (!all.empty()) reduce_all(comm, Reduce::sum, all);
  std::vector<Values> each;
  for (auto first = all.begin(); first != all.end(); first += count)
    each.emplace_back(first, first + count);
  return each;
}

void read_probes(const Subdomain& part, const FemProblem& problem,
                 const std::vector<Location>& probes, FemResult& result) {
  const Communicator& comm = part.nodes.communicator();
  read_places(probes, problem, result.state, comm, result.probes);
  for (std::size_t p = 0; p < probes.size(); ++p) {
    if (probes[p].outside > 1e-4)
      result.notes.push_back(note_on_probe(problem, p, result.probes[p]));
  }
  result.lines.clear();
  for (const auto& [name, from, to, count] : problem.lines) {
    std::vector<Point> points(count);
    for (int k = 0; k < count; ++k) points[k] = plus(from, minus(to, from), k / (count - 1.0));
    read_places(locate(part.mesh(), points, comm), problem, result.state, comm,
                result.lines.emplace_back());
    if (std::ranges::all_of(result.lines.back(),
                            [](const ProbeResult& point) { return point.values.empty(); }))
      result.notes.push_back({"line_outside", "the line " + name + " misses the body"});
  }
}

FemPeaks peaks_of(const Subdomain& part, const FemProblem& problem, const FemState& state,
                  const FemState* imaginary, bool principal) {
  const int n = components_of(problem.physics);
  const int width = derived_count(problem);
  const std::int64_t own = part.nodes.own();
  const auto derived = [&](const FemState* of, std::int64_t k) -> const double* {
    return of == nullptr ? nullptr
           : k < own     ? &of->derived[k * width]
                         : of->sides[k - own].derived.data();
  };
  const auto product = [](int count) {
    return [count](const double* a, const double* b) {
      return std::inner_product(a, a + count, b, 0.0);
    };
  };
  FemPeaks peaks;
  if (n == 1) {
    peaks.highest = greatest(part, state, false, [&](std::int64_t k) {
      return imaginary == nullptr ? state.values[k]
                                  : std::hypot(state.values[k], imaginary->values[k]);
    });
    peaks.lowest = negated(imaginary != nullptr ? peaks.highest
                                                : greatest(part, state, false, [&](std::int64_t k) {
                                                    return -state.values[k];
                                                  }));
    peaks.derived = greatest(part, state, true, [&](std::int64_t k) {
      return amplitude(derived(&state, k), derived(imaginary, k), product(3));
    });
    return peaks;
  }
  peaks.highest = greatest(part, state, false, [&](std::int64_t k) {
    return amplitude(&state.values[k * n],
                     imaginary == nullptr ? nullptr : &imaginary->values[k * n], product(n));
  });
  peaks.derived = greatest(part, state, true, [&](std::int64_t k) {
    return amplitude(derived(&state, k), derived(imaginary, k), deviatoric_product);
  });
  if (!state.plastic_strain.empty())
    peaks.plastic_strain =
        greatest(part, state, false, [&](std::int64_t k) { return state.plastic_strain[k]; });
  if (!principal) return peaks;
  Values lowest(own + state.sides.size());
  peaks.tension = greatest(part, state, true, [&](std::int64_t k) {
    const Point stresses = principal_stresses({derived(&state, k), 6});
    lowest[k] = stresses[2];
    return stresses[0];
  });
  peaks.compression =
      negated(greatest(part, state, true, [&](std::int64_t k) { return -lowest[k]; }));
  return peaks;
}

double phase_of_peak(const Subdomain& part, const FemState& real, const FemState& imaginary,
                     const Peak& peak) {
  std::array<double, 2> sums{};
  for (std::int64_t node = 0; node < part.nodes.own(); ++node) {
    if (point_of(part.mesh().points, node) != peak.at) continue;
    if (std::ssize(real.values) == part.mesh().nodes()) {  // a flux
      const Point a = point_of(real.derived, node);
      const Point b = point_of(imaginary.derived, node);
      sums = {sums[0] - 2 * dot(a, b), sums[1] + dot(a, a) - dot(b, b)};
      continue;
    }
    const double* a = &real.derived[6 * node];
    const double* b = &imaginary.derived[6 * node];
    sums[0] -= 2 * deviatoric_product(a, b);
    sums[1] += deviatoric_product(a, a) - deviatoric_product(b, b);
  }
  reduce_all(part.nodes.communicator(), Reduce::sum, sums);
  return std::atan2(sums[0], sums[1]) / 2;
}

bool keep_furthest(const FemPeaks& next, bool first, FemPeaks& peaks) {
  const auto keep = [&](Peak FemPeaks::* member, double sign) {
    const double old = (peaks.*member).value;
    const bool further = first || sign * ((next.*member).value - old) > 1e-9 * std::abs(old);
    if (further) peaks.*member = next.*member;
    return further;
  };
  keep(&FemPeaks::highest, 1);
  keep(&FemPeaks::lowest, -1);
  keep(&FemPeaks::plastic_strain, 1);
  keep(&FemPeaks::tension, 1);
  keep(&FemPeaks::compression, -1);
  return keep(&FemPeaks::derived, 1);
}

void add_totals(FemResult& result) {
  result.total_load = result.source;
  result.total_reaction = result.total_reaction_moment = {};
  for (const BoundaryResult& boundary : result.boundaries) {
    result.total_load = plus(result.total_load, boundary.load);
    result.total_reaction = plus(result.total_reaction, boundary.reaction);
    result.total_reaction_moment = plus(result.total_reaction_moment, boundary.reaction_moment);
  }
}

double unit_scale(const Subdomain& part, const Values& values, int components) {
  double largest = 0;
  double leaning = 0;
  for (std::int64_t node = 0; node < part.nodes.own(); ++node) {
    double square = 0;
    for (int c = 0; c < components; ++c) {
      const double value = values[node * components + c];
      const double place = (3.0 * part.in_whole(node) + c) * std::numbers::phi;
      square += value * value;
      leaning += value * (place - std::floor(place));
    }
    largest = std::max(largest, square);
  }
  const Communicator& comm = part.nodes.communicator();
  return std::copysign(1 / std::sqrt(reduced(comm, Reduce::max, largest)),
                       reduced(comm, Reduce::sum, leaning));
}

}  // namespace sheaf::detail
