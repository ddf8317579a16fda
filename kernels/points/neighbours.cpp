#include "sheaf/kernels/points/detail/neighbours.hpp"

#include "sheaf/kernels/detail/lanes.hpp"

namespace sheaf::detail {
namespace {

using Key = std::uint64_t;

/// Lists up to this long are kept in a thread's own memory while they are searched for.
constexpr int longest_own = 96;

/// The best points so far, as a heap with the worst on top.
struct Best {
  double* scores;
  int* positions;
  int length;
  const Key* keys;

  KOKKOS_FORCEINLINE_FUNCTION void clear() const {
    for (int k = 0; k < length; ++k) {
      scores[k] = HUGE_VAL;
      positions[k] = -1;
    }
  }

  /// Whether a score and a key beat the k-th entry's.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool beats(double score, Key key, int k) const {
    if (score != scores[k]) return score < scores[k];
    return positions[k] < 0 || key > keys[positions[k]];
  }

  KOKKOS_FORCEINLINE_FUNCTION void replace_worst(double score, int position) const {
    const Key key = keys[position];
    int hole = 0;
    for (int child = 1; child < length; child = 2 * hole + 1) {
      const int other = Kokkos::min(child + 1, length - 1);
      if (scores[other] == scores[child] && positions[child] >= 0) {
        child = beats(scores[child], keys[positions[child]], other) ? other : child;
      } else {
        child += scores[other] > scores[child] ? 1 : 0;
      }
      if (!beats(score, key, child)) break;
      scores[hole] = scores[child];
      positions[hole] = positions[child];
      hole = child;
    }
    scores[hole] = score;
    positions[hole] = position;
  }
};

struct Search {
  TreeArrays tree;
  const Key* keys;
  const Key* tops;
  PointLists lists;
  double* spill;  ///< Room for the scores of longer lists.

  struct Found {
    double square;
    Key key;
  };

  /// Writes the `length` points of least score(square, key), among those with keys above `later`
  /// that are `allowed`, from a list's entry `offset`. Returns the worst of them.
  template <class Score, class Allowed>
  KOKKOS_FORCEINLINE_FUNCTION Found collect(std::int64_t list, int offset, int length, int start,
                                            const double* from, Key later, const Score& score_of,
                                            const Allowed& allowed) const {
    double own_scores[longest_own];
    int own_positions[longest_own];
    int* out = lists.entries + list * lists.stride + offset;
    const bool own = length <= longest_own;
    const Best best{own ? own_scores : spill + list * lists.length, own ? own_positions : out,
                    length, keys};
    best.clear();
    tree.walk(
        start, from,
        [&](int node) {
          const Key top = tops[node];
          return top > later && best.beats(score_of(tree.to_box(from, node), top), top, 0);
        },
        [&](int leaf) {
          // Most points fail, and a mask spares a branch for each.
          const int begin = tree.begin(leaf);
          const int count = tree.end(leaf) - begin;
          const double worst = best.scores[0];
          unsigned hopeful = 0;
          for (int k = 0; k < count; ++k) {
            const Key key = keys[begin + k];
            const bool near = score_of(tree.to_point(from, begin + k), key) <= worst;
            hopeful |= (static_cast<unsigned>(near) & static_cast<unsigned>(key > later)) << k;
          }
          for (; hopeful != 0; hopeful &= hopeful - 1) {
            const int i = begin + Kokkos::Experimental::countr_zero_builtin(hopeful);
            const double square = tree.to_point(from, i);
            const double score = score_of(square, keys[i]);
            if (best.beats(score, keys[i], 0) && allowed(square, keys[i]))
              best.replace_worst(score, i);
          }
          return true;
        });
    const Found worst{best.scores[0], best.positions[0] < 0 ? 0 : keys[best.positions[0]]};
    for (int k = 0; k < length; ++k) out[k] = best.positions[k];
    return worst;
  }

  KOKKOS_FORCEINLINE_FUNCTION Found nearest(std::int64_t list, int length, int start,
                                            const double* from, Key later) const {
    return collect(
        list, 0, length, start, from, later, [](double square, Key) { return square; },
        [](double, Key) { return true; });
  }
};

struct FindEarlier : Search {
  std::int64_t first;

  KOKKOS_FUNCTION void operator()(std::int64_t list) const {
    const std::int64_t own = first + list;
    nearest(list, lists.length, tree.leaves() + tree.holder(tree.depth, own), tree.point(own),
            keys[own]);
  }
};

struct FindAround : Search {
  const double* points;
  int near;

  KOKKOS_FUNCTION void operator()(std::int64_t list) const {
    const double* from = points + list * tree.dimensions;
    const Found last = nearest(list, near, 1, from, 0);
    if (near == lists.length) return;
    collect(
        list, near, lists.length - near, 1, from, 0,
        [](double square, Key key) {
          // Halving the exponent's bits gives about the inverse root, and stays finite.
          return square * Kokkos::bit_cast<double>((0x5FE8 - MaxMinKey::step_in(key)) << 48U);
        },
        [&](double square, Key key) {
          return square > last.square || (square == last.square && key < last.key);
        });
  }
};

/// Launches make(search, done) on the lists, a few at a time if their scores need room.
template <class Exec, class Make>
void search(const PointTree<Exec>& tree, const Ranking<Exec>& order, const PointLists& lists,
            const Make& make) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Neighbours::search");
  const Exec& exec = tree.exec();
  const bool spills = lists.length > longest_own;
  const std::int64_t room = is_host<Exec> ? 1 << 20 : 1 << 24;
  const std::int64_t batch = spills ? std::min(room / lists.length, lists.count) : lists.count;
  const auto spill =
      allocate<double>(exec, "sheaf::Neighbours::scores", spills ? batch * lists.length : 0);
  for (std::int64_t done = 0; done < lists.count && lists.length > 0; done += batch) {
    const PointLists some{lists.entries + done * lists.stride, std::min(batch, lists.count - done),
                          lists.length, lists.stride};
    Kokkos::parallel_for(
        "sheaf::Neighbours::find", DynamicRange<Exec>(exec, 0, some.count).set_chunk_size(64),
        make(Search{tree.arrays(), order.keys.data(), order.tops.data(), some, spill.data()},
             done));
  }
  exec.fence();
}

}  // namespace

template <class Exec>
void find_earlier(const PointTree<Exec>& tree, const Ranking<Exec>& order, std::int64_t first,
                  const PointLists& lists) {
  search(tree, order, lists,
         [&](const Search& some, std::int64_t done) { return FindEarlier{some, first + done}; });
}

template <class Exec>
void find_around(const PointTree<Exec>& tree, const Ranking<Exec>& max_min, const double* points,
                 int nearest, const PointLists& lists) {
  search(tree, max_min, lists, [&](const Search& some, std::int64_t done) {
    return FindAround{some, points + done * some.tree.dimensions, std::min(nearest, lists.length)};
  });
}

template void find_earlier(const PointTree<Instance>&, const Ranking<Instance>&, std::int64_t,
                           const PointLists&);
template void find_around(const PointTree<Instance>&, const Ranking<Instance>&, const double*, int,
                          const PointLists&);

}  // namespace sheaf::detail
