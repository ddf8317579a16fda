#include "sheaf/kernels/points/detail/point_tree.hpp"

#include <algorithm>
#include <bit>

#include <Kokkos_Sort.hpp>

namespace sheaf::detail {
namespace {

constexpr int most_in_leaf = 16;

/// One level of the tree, while the rows are sorted into its nodes' halves.
struct Level {
  TreeArrays tree;
  int level;
  int place_bits;  ///< Enough for a place within a node.
  const double* given;
  const int* rows;
  std::uint64_t* keys;

  [[nodiscard]] KOKKOS_FUNCTION double at(std::int64_t position, int d) const {
    return given[std::int64_t{rows[position]} * tree.dimensions + d];
  }
};

/// The widest dimension of a sample of the node.
struct ChooseAxis : Level {
  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    const int first = tree.first(level, k);
    const int count = tree.first(level, k + 1) - first;
    double widest = -1;
    for (int d = 0; d < tree.dimensions; ++d) {
      double low = at(first, d);
      double high = low;
      for (std::int64_t i = 1; i < count; i += count / 32 + 1) {
        low = Kokkos::min(low, at(first + i, d));
        high = Kokkos::max(high, at(first + i, d));
      }
      const double width = Kokkos::min(high - low, tree.caps[d]);
      if (width > widest) tree.axes[(1 << level) + k] = d;
      widest = Kokkos::max(widest, width);
    }
  }
};

/// A key is the node, the coordinate and the place in the node, so one sort serves all nodes.
struct MakeKeys : Level {
  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const int k = tree.holder(level, i);
    const int first = tree.first(level, k);
    const int axis = tree.axes[(1 << level) + k];
    const auto bits =
        Kokkos::bit_cast<std::uint32_t>(static_cast<float>(at(i, axis) - at(first, axis)));
    const std::uint32_t rising = bits >> 31U != 0 ? ~bits : bits | 1U << 31U;
    keys[i] = (static_cast<std::uint64_t>(k) << 32U | rising) << place_bits | (i - first);
  }
};

struct MoveRows : Level {
  int* moved;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const int first = tree.first(level, static_cast<std::int64_t>(keys[i] >> (32 + place_bits)));
    moved[i] = rows[first + (keys[i] & ((std::uint64_t{1} << place_bits) - 1))];
  }
};

struct Count {
  int* rows;
  KOKKOS_FUNCTION void operator()(std::int64_t i) const { rows[i] = static_cast<int>(i); }
};

struct GatherPoints : Level {
  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    for (int d = 0; d < tree.dimensions; ++d) tree.point(i)[d] = at(i, d);
  }
};

struct Bound {
  TreeArrays tree;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const auto node = static_cast<int>(n);
    for (int d = 0; d < tree.dimensions; ++d) {
      double low = HUGE_VAL;
      double high = -HUGE_VAL;
      if (node >= tree.leaves()) {
        for (int i = tree.begin(node); i < tree.end(node); ++i) {
          low = Kokkos::min(low, tree.point(i)[d]);
          high = Kokkos::max(high, tree.point(i)[d]);
        }
      } else {
        low = Kokkos::min(tree.box(2 * n)[2 * d], tree.box(2 * n + 1)[2 * d]);
        high = Kokkos::max(tree.box(2 * n)[2 * d + 1], tree.box(2 * n + 1)[2 * d + 1]);
      }
      tree.box(n)[2 * d] = low;
      tree.box(n)[2 * d + 1] = high;
    }
  }
};

}  // namespace

template <class Exec>
PointTree<Exec>::PointTree(const Exec& exec, std::span<const double> points,
                           std::span<const double> caps)
    : exec_(exec),
      caps_(upload(exec, "sheaf::PointTree::caps", caps)),
      points_(allocate<double>(exec, "sheaf::PointTree::points", points.size())) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::PointTree::build");
  const std::int64_t size = std::ssize(points) / std::ssize(caps);
  const auto depth =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>((size - 1) / most_in_leaf)));
  boxes_ = allocate<double>(exec, "sheaf::PointTree::boxes", 4 * caps.size() << depth);
  axes_ = allocate<int>(exec, "sheaf::PointTree::axes", 1 << depth);
  rows_ = allocate<int>(exec, "sheaf::PointTree::rows", size);
  arrays_ = {size,           static_cast<int>(caps.size()),
             depth,          caps_.data(),
             points_.data(), boxes_.data(),
             axes_.data()};
  split(borrow(exec, "sheaf::PointTree::given", points));
  for (int level = depth; level >= 0; --level) {
    Kokkos::parallel_for("sheaf::PointTree::bound", Range<Exec>(exec, 1 << level, 2 << level),
                         Bound{arrays_});
  }
}

template <class Exec>
void PointTree<Exec>::split(const Vector<Exec, const double>& given) {
  const std::int64_t size = arrays_.size;
  const Range<Exec> all(exec_, 0, size);
  const auto keys = allocate<std::uint64_t>(exec_, "sheaf::PointTree::keys", size);
  Indices moved = allocate<int>(exec_, "sheaf::PointTree::rows", size);
  Kokkos::parallel_for("sheaf::PointTree::count", all, Count{rows_.data()});
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size)));
  const auto at = [&](int level) {
    return Level{arrays_, level, bits - level, given.data(), rows_.data(), keys.data()};
  };
  for (int level = 0; level < arrays_.depth; ++level) {
    Kokkos::parallel_for("sheaf::PointTree::axes", Range<Exec>(exec_, 0, 1 << level),
                         ChooseAxis{at(level)});
    Kokkos::parallel_for("sheaf::PointTree::keys", all, MakeKeys{at(level)});
    if constexpr (is_host<Exec>) {
      std::uint64_t* key = keys.data();
#pragma omp parallel for
      for (int k = 0; k < 1 << level; ++k) {
        std::nth_element(key + arrays_.first(level, k), key + arrays_.first(level + 1, 2 * k + 1),
                         key + arrays_.first(level, k + 1));
      }
    } else {
      Kokkos::sort(exec_, keys);
    }
    Kokkos::parallel_for("sheaf::PointTree::move", all, MoveRows{at(level), moved.data()});
    std::swap(rows_, moved);
  }
  Kokkos::parallel_for("sheaf::PointTree::gather", all, GatherPoints{at(0)});
  exec_.fence();
}

template class PointTree<Instance>;

}  // namespace sheaf::detail
