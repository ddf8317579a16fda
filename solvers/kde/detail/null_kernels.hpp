#pragma once

// Drawing replicates, and comparing their densities with the data's.

#include "sheaf/kernels/detail/random.hpp"
#include "sheaf/solvers/kde/detail/operands.hpp"

namespace sheaf::detail {

/// A draw depends only on the seed, the replicate and its place in it.
struct DrawUniform {
  SpherePoint* points;
  const double* weights;
  std::int64_t size;
  std::int64_t first_replicate;
  std::uint64_t seed;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t replicate = first_replicate + item / size;
    const std::int64_t i = item % size;
    points[item] = from_uniform(keyed_uniform(seed, replicate, 2 * i),
                                keyed_uniform(seed, replicate, 2 * i + 1), weights[i]);
  }
};

/// Where a replicate's permutation of `size` rows takes one of them. It is a Feistel network on
/// enough bits, applied until the result is a row, so no row waits for another.
KOKKOS_INLINE_FUNCTION std::uint64_t shuffled(std::uint64_t row, std::uint64_t size,
                                              std::uint64_t seed, std::uint64_t replicate) {
  unsigned bits = 3;  // with fewer, some orders are measurably more likely
  while (size > std::uint64_t{1} << (2 * bits)) ++bits;
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  const std::uint64_t key = mix(mix(seed) + replicate);
  do {
    std::uint64_t left = row >> bits;
    std::uint64_t right = row & mask;
    for (std::uint64_t round = 0; round < 8; ++round) {
      const std::uint64_t next = left ^ (mix(key + (round << 32U | right)) & mask);
      left = right;
      right = next;
    }
    row = left << bits | right;
  } while (row >= size);
  return row;
}

/// Copies the rows for each set, and negates the weights of those that are dealt to the second
/// sample.
struct DealRows {
  SphereSets rows;  ///< Without keys, they are in the given order.
  SpherePoint* points;
  std::int64_t split;
  std::int64_t first_replicate;  ///< If negative, the rows are dealt as given.
  std::uint64_t seed;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t i = item % rows.padded;
    SpherePoint p = rows.points[i];
    if (i < rows.size) {
      std::int64_t row = rows.keys == nullptr ? i : rows.origin(i);
      if (first_replicate >= 0) {
        row = static_cast<std::int64_t>(
            shuffled(row, rows.size, seed, first_replicate + item / rows.padded));
      }
      if (row >= split) p.w = -p.w;
    }
    points[item] = p;
  }
};

/// A team scales the weights of each dealt set, so that the first sample's sum to `first` and the
/// second's to `second`.
template <class Exec>
struct BalanceSamples {
  SpherePoint* points;
  std::int64_t padded;
  double first;
  double second;

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    SpherePoint* own = points + team.league_rank() * padded;
    const auto all = Kokkos::TeamThreadRange(team, padded);
    double positive = 0;
    double negative = 0;
    Kokkos::parallel_reduce(
        all, [&](std::int64_t i, double& sum) { sum += positive_part(own[i].w); }, positive);
    Kokkos::parallel_reduce(
        all, [&](std::int64_t i, double& sum) { sum += positive_part(-own[i].w); }, negative);
    Kokkos::parallel_for(all, [&](std::int64_t i) {
      const double w = own[i].w;
      own[i].w = w > 0 ? first * (w / positive) : second * (-w / negative);
    });
  }
};

/// A team takes each density: it drops the sign, normalises it over the targets if that is wanted,
/// and finds its maximum.
template <class Exec>
struct Summarize {
  Targets targets;
  bool normalize;
  double* densities;
  double* maxima;

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    double* density = densities + team.league_rank() * targets.padded;
    const auto all = Kokkos::TeamThreadRange(team, targets.size);
    double integral = 0;
    if (normalize) {
      Kokkos::parallel_reduce(
          all, [&](std::int64_t i, double& sum) { sum += targets.at(0, i).w * density[i]; },
          integral);
    }
    double highest = 0;
    Kokkos::parallel_reduce(
        all,
        [&](std::int64_t i, double& most) {
          density[i] = Kokkos::abs(integral > 0 ? density[i] / integral : density[i]);
          most = Kokkos::max(most, density[i]);
        },
        Kokkos::Max<double>(highest));
    if (team.team_rank() == 0) maxima[team.league_rank()] = highest;
  }
};

/// For each target: the replicates that reach the data, and two moments about the uniform density.
struct Tally {
  static constexpr int columns = null_sums;
  static constexpr int run = 64;  ///< The replicates of one work item.

  Targets targets;
  const double* thresholds;  ///< In the given order.
  const double* densities;
  std::int64_t replicates;
  double* tallies;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t i = item % targets.size;
    const std::int64_t first = item / targets.size * run;
    const double threshold = thresholds[targets.origin(i)];
    double sums[columns] = {};
    for (std::int64_t r = first; r < Kokkos::min(first + run, replicates); ++r) {
      const double value = densities[r * targets.padded + i];
      sums[0] += value >= threshold ? 1 : 0;
      sums[1] += value - uniform_density;
      sums[2] += (value - uniform_density) * (value - uniform_density);
    }
    for (int c = 0; c < columns; ++c)
      Kokkos::atomic_add(tallies + c * targets.size + targets.origin(i), sums[c]);
  }
};

}  // namespace sheaf::detail
