#pragma once

// Each returns the best pairs that it has, whether or not they meet the tolerance. They throw
// EigenBreakdown.

#include "sheaf/solvers/eigen/detail/pencil.hpp"

namespace sheaf::detail {

/// Further vectors keep a cluster that the count cuts through from slowing the last of them.
inline int lobpcg_block(int count) { return count + std::max(3, count / 5); }

inline constexpr int lanczos_block = 4;
/// The most vectors in a basis that seeks `count` pairs.
inline int lanczos_basis(int count) { return 2 * count + 10 * lanczos_block; }
/// With those that are found, and the next block.
inline int lanczos_vectors(int count) { return count + lanczos_basis(count) + lanczos_block; }

/// `gives_up` is asked after each iteration, with their number.
template <class Exec>
EigenPairs<Exec> lobpcg(Pencil<Exec>& pencil, const EigenRequest& request,
                        const EigenOptions& options, const Monitor& monitor,
                        const std::function<bool(int)>& gives_up);

template <class Exec>
EigenPairs<Exec> lanczos(Pencil<Exec>& pencil, const EigenRequest& request,
                         const EigenOptions& options, const Monitor& monitor);

/// How far a value is from being wanted: the least are.
inline double rank_of(const EigenRequest& request, double value) {
  if (request.which == Which::nearest) return std::abs(value - request.shift);
  return request.which == Which::smallest ? value : -value;
}

/// The places of the `count` most wanted pairs, in that order.
inline std::vector<int> most_wanted(const EigenRequest& request,
                                    const std::vector<RitzPair>& pairs) {
  std::vector<int> order(pairs.size());
  for (int k = 0; k < std::ssize(order); ++k) order[k] = k;
  std::ranges::stable_sort(order, {}, [&](int k) { return rank_of(request, pairs[k].value); });
  order.resize(std::min<std::size_t>(request.count, order.size()));
  return order;
}

/// Keeps some of the first pairs and their vectors, in another order.
template <class Exec, class Vectors>
void keep_pairs(Pencil<Exec>& pencil, const Vectors& vectors, std::vector<RitzPair>& pairs,
                const std::vector<int>& places) {
  SmallDense choice(static_cast<int>(pairs.size()), static_cast<int>(places.size()));
  std::vector<RitzPair> kept;
  for (int j = 0; j < choice.columns; ++j) {
    choice(places[j], j) = 1;
    kept.push_back(pairs[places[j]]);
  }
  pencil.transform(vectors, 0, choice);
  pairs = kept;
}

}  // namespace sheaf::detail
