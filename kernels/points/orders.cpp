// The greedy max-min order, found in parallel. A point's distance from the earlier ones only falls,
// and only through a point within that distance. So a point that outranks all that wait within its
// distance has its final key already, and many such points are placed in each round.

#include "sheaf/kernels/points/detail/neighbours.hpp"

namespace sheaf::detail {
namespace {

using Key = std::uint64_t;

/// Fills in the greatest value below each node, for some levels under those that it is given.
struct Raise {
  Key* values;
  int levels;

  KOKKOS_FUNCTION void operator()(std::int64_t top) const {
    for (int down = levels - 1; down >= 0; --down) {
      for (std::int64_t node = top << down; node < (top + 1) << down; ++node)
        values[node] = Kokkos::max(values[2 * node], values[2 * node + 1]);
    }
  }
};

template <class Exec>
void raise(const PointTree<Exec>& tree, Key* values) {
  constexpr int together = is_host<Exec> ? 8 : 3;
  for (int level = tree.arrays().depth; level > 0; level -= together) {
    const int top = std::max(level - together, 0);
    Kokkos::parallel_for("sheaf::MaxMin::raise", Range<Exec>(tree.exec(), 1 << top, 2 << top),
                         Raise{values, level - top});
  }
}

struct FirstKeys {
  const int* rows;
  Key* keys;
  bool as_given;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    keys[i] = as_given ? ~static_cast<Key>(rows[i]) : MaxMinKey::first(rows[i]);
  }
};

struct TopOfLeaf {
  TreeArrays tree;
  const Key* keys;
  Key* tops;

  KOKKOS_FUNCTION void operator()(std::int64_t leaf) const {
    Key top = 0;
    for (int i = tree.begin(leaf); i < tree.end(leaf); ++i) top = Kokkos::max(top, keys[i]);
    tops[leaf] = top;
  }
};

template <class Exec>
void find_tops(const PointTree<Exec>& tree, const Ranking<Exec>& order) {
  const int leaves = tree.arrays().leaves();
  Kokkos::parallel_for("sheaf::MaxMin::tops", Range<Exec>(tree.exec(), leaves, 2 * leaves),
                       TopOfLeaf{tree.arrays(), order.keys.data(), order.tops.data()});
  raise(tree, order.tops.data());
}

template <class Exec>
Ranking<Exec> first_order(const PointTree<Exec>& tree, bool as_given) {
  const TreeArrays& arrays = tree.arrays();
  Ranking<Exec> order{allocate<Key>(tree.exec(), "sheaf::MaxMin::keys", arrays.size),
                      allocate<Key>(tree.exec(), "sheaf::MaxMin::tops", 2 * arrays.leaves())};
  Kokkos::parallel_for("sheaf::MaxMin::keys", Range<Exec>(tree.exec(), 0, arrays.size),
                       FirstKeys{tree.rows().data(), order.keys.data(), as_given});
  find_tops(tree, order);
  return order;
}

struct Round {
  TreeArrays tree;
  Key* keys;        ///< Of the points that wait; 0 once they are placed.
  Key* tops;        ///< The greatest of those in each node.
  Key* final_keys;  ///< Of those that are placed.
  Key* reach;       ///< The greatest step of the points in each node that this round places.
  int* chosen;      ///< Which one that is, in each leaf.
};

/// Tries the first point of each leaf.
struct Choose : Round {
  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const auto leaf = static_cast<int>(n);
    const Key key = tops[leaf];
    const Key step = MaxMinKey::step_in(key);
    reach[leaf] = 0;
    if (step == 0) return;
    int own = tree.begin(leaf);
    while (keys[own] != key) ++own;
    const double* from = tree.point(own);
    const double limit = MaxMinKey::square_at(step);
    bool outranked = false;
    tree.walk(
        leaf, from, [&](int node) { return tops[node] > key && tree.to_box(from, node) < limit; },
        [&](int other) {
          for (int i = tree.begin(other); i < tree.end(other) && !outranked; ++i)
            outranked = keys[i] > key && tree.to_point(from, i) < limit;
          return !outranked;
        });
    if (outranked) return;
    reach[leaf] = step;
    chosen[leaf - tree.leaves()] = own;
  }
};

/// Each leaf looks for the new points that reach it, so that it alone writes its keys.
struct Place : Round {
  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const auto leaf = static_cast<int>(n);
    const Key longest = MaxMinKey::step_in(tops[leaf]);
    if (longest == 0) return;
    const int begin = tree.begin(leaf);
    const int end = tree.end(leaf);
    if (reach[leaf] > 0) {
      const int own = chosen[leaf - tree.leaves()];
      final_keys[own] = keys[own];
      keys[own] = 0;
    }
    tree.walk(
        leaf, tree.point(begin),
        [&](int node) {
          return reach[node] > 0 && tree.between_boxes(leaf, node) <
                                        MaxMinKey::square_at(Kokkos::min(reach[node], longest));
        },
        [&](int other) {
          const double* from = tree.point(chosen[other - tree.leaves()]);
          const Key limit = Kokkos::min(reach[other], longest);
          if (MaxMinKey::step_of(tree.to_box(from, leaf)) >= limit) return true;
          Key top = 0;
          for (int i = begin; i < end; ++i) {
            const Key step = MaxMinKey::step_of(tree.to_point(from, i));
            const Key key = keys[i];
            keys[i] = step < limit ? Kokkos::min(key, MaxMinKey::with_step(key, step)) : key;
            top = Kokkos::max(top, keys[i]);
          }
          tops[leaf] = top;
          return true;
        });
  }
};

/// Repeats of placed points are left, and cannot change each other's keys.
struct PlaceRest : Round {
  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    if (keys[i] == 0) keys[i] = final_keys[i];
  }
};

}  // namespace

template <class Exec>
Ranking<Exec> given_order(const PointTree<Exec>& tree) {
  return first_order(tree, true);
}

template <class Exec>
Ranking<Exec> max_min_order(const PointTree<Exec>& tree) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::MaxMin::order");
  const Exec& exec = tree.exec();
  const TreeArrays& arrays = tree.arrays();
  const int leaves = arrays.leaves();
  Ranking<Exec> order = first_order(tree, false);
  const auto final_keys = allocate<Key>(exec, "sheaf::MaxMin::final_keys", arrays.size);
  const auto reach = allocate<Key>(exec, "sheaf::MaxMin::reach", 2 * leaves);
  const auto chosen = allocate<int>(exec, "sheaf::MaxMin::chosen", leaves);
  const Round round{arrays,       order.keys.data(), order.tops.data(), final_keys.data(),
                    reach.data(), chosen.data()};
  const Vector<Exec, Key> root(order.tops.data() + 1, 1);
  const Range<Exec> all_leaves(exec, leaves, 2 * leaves);
  while (MaxMinKey::step_in(download(exec, root)[0]) > 0) {
    Kokkos::parallel_for("sheaf::MaxMin::choose", all_leaves, Choose{round});
    raise(tree, reach.data());
    Kokkos::parallel_for("sheaf::MaxMin::place", all_leaves, Place{round});
    raise(tree, order.tops.data());
  }
  Kokkos::parallel_for("sheaf::MaxMin::rest", Range<Exec>(exec, 0, arrays.size), PlaceRest{round});
  find_tops(tree, order);
  exec.fence();
  return order;
}

template Ranking<Instance> given_order(const PointTree<Instance>&);
template Ranking<Instance> max_min_order(const PointTree<Instance>&);

}  // namespace sheaf::detail
