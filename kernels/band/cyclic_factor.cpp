// Blocks are numbered from 1 here. The level of stride s holds the multiples of s, and eliminates
// the odd ones. That turns a block's panel into [L; U; V], where L L' is its own square, and U L'
// and V L' are those that join it to the blocks s before and after. L's diagonal holds reciprocals.

#include <climits>

#include "sheaf/kernels/band/detail/band_factor.hpp"
#include "sheaf/kernels/dense/detail/dense_block.hpp"

namespace sheaf::detail {
namespace {

constexpr int tile = 4;
constexpr int most_threads = 256;
constexpr std::size_t most_scratch_bytes = 28 << 10;  // two teams fit on any device

int block_size(const BandShape& shape) {
  return static_cast<int>(tile * std::max<std::int64_t>(1, ceil_div(shape.half_bandwidth, tile)));
}

/// Each block takes in what the level before has left it, and is factored if its turn has come.
template <class Exec>
struct ReduceLevel {
  typename CyclicFactor<Exec>::Slots slots;
  std::int64_t stride;
  std::int64_t* failed;
  bool staged;  ///< L is made in scratch.

  using Tile = double[tile][tile];

  /// sums += a b', for `tile` rows of each.
  KOKKOS_FORCEINLINE_FUNCTION void add_product(double* a, double* b, Tile& sums) const {
    const int height = 3 * slots.size;
#pragma unroll 4
    for (int k = 0; k < slots.size; ++k) {
      const double* left = aligned_16(a + k * height);
      const double* right = aligned_16(b + k * height);
      for (int c = 0; c < tile; ++c) {
        for (int r = 0; r < tile; ++r) sums[c][r] += left[r] * right[c];
      }
    }
  }

  KOKKOS_FUNCTION void update(const Team<Exec>& team, std::int64_t id, bool couples) const {
    const int m = slots.size;
    const int side = m / tile;
    const int triangle = side * (side + 1) / 2;
    double* before = slots.panel(id - stride / 2 - 1);
    double* after = id + stride / 2 <= slots.blocks ? slots.panel(id + stride / 2 - 1) : nullptr;
    const int squares = !couples ? 0 : after == nullptr ? 1 : 2;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, triangle + squares * side * side),
                         [&](int item) {
                           Tile sums = {};
                           int i = item - triangle;
                           int j = 0;
                           if (item < triangle) {
                             for (i = item; i >= side - j; ++j) i -= side - j;
                             i = tile * (i + j);
                             j *= tile;
                             add_product(before + 2 * m + i, before + 2 * m + j, sums);
                             if (after != nullptr) add_product(after + m + i, after + m + j, sums);
                           } else {
                             const int square = i / (side * side);
                             j = tile * (i / side % side);
                             i = (1 + square) * m + tile * (i % side);
                             double* from = square == 0 ? before : after;
                             add_product(from + i, from + (2 - square) * m + j, sums);
                           }
                           for (int c = 0; c < tile; ++c) {
                             double* target = aligned_16(slots.panel(id - 1) + i + (j + c) * 3 * m);
                             for (int r = 0; r < tile; ++r) target[r] -= sums[c][r];
                           }
                         });
  }

  /// The next `tile` entries of a row, less what the columns before j take from them.
  KOKKOS_FORCEINLINE_FUNCTION static void reduce_row(const double* row, int step,
                                                     const DenseBlock& l, int j,
                                                     double (&entries)[tile]) {
    const auto height = static_cast<int>(l.stride);
    for (int c = 0; c < tile; ++c) entries[c] = row[(j + c) * step];
#pragma unroll 8
    for (int k = 0; k < j; ++k) {
      const double* pivots = aligned_16(l.data + j + k * height);
      for (int c = 0; c < tile; ++c) entries[c] -= row[k * step] * pivots[c];
    }
  }

  /// From the left, `tile` columns at a time, with a thread for each row.
  KOKKOS_FUNCTION void factor_square(const Team<Exec>& team, const DenseBlock& l,
                                     std::int64_t first_row) const {
    const int m = slots.size;
    for (int j = 0; j < m; j += tile) {
      team.team_barrier();
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j, m), [&](int i) {
        double row[tile];
        reduce_row(&l(i, 0), static_cast<int>(l.stride), l, j, row);
        for (int c = 0; c < tile; ++c) l(i, j + c) = row[c];
      });
      team.team_barrier();

      Tile corner = {};  // each thread that has a row factors it for itself
      for (int c = 0; c < tile && team.team_rank() < m - j; ++c) {
        for (int r = c; r < tile; ++r) {
          corner[c][r] = l(j + r, j + c);
          for (int k = 0; k < c; ++k) corner[c][r] -= corner[k][r] * corner[k][c];
        }
        if (!(corner[c][c] > 0 && corner[c][c] < HUGE_VAL)) {
          Kokkos::atomic_min(failed, first_row + j + c);
          corner[c][c] = HUGE_VAL;  // the column drops out, and spoils no other system
        }
        corner[c][c] = Kokkos::rsqrt(corner[c][c]);
        for (int r = c + 1; r < tile; ++r) corner[c][r] *= corner[c][c];
      }
      for (int i = j + tile + team.team_rank(); i < m; i += team.team_size()) {
        double row[tile];
        for (int c = 0; c < tile; ++c) row[c] = l(i, j + c);
        for (int c = 0; c < tile; ++c) {
          for (int k = 0; k < c; ++k) row[c] -= row[k] * corner[k][c];
          l(i, j + c) = row[c] *= corner[c][c];
        }
      }
      team.team_barrier();
      if (team.team_rank() != 0) continue;
      for (int c = 0; c < tile; ++c) {
        for (int r = c; r < tile; ++r) l(j + r, j + c) = corner[c][r];
      }
    }
    team.team_barrier();
  }

  KOKKOS_FUNCTION void factor(const Team<Exec>& team, std::int64_t id) const {
    const int m = slots.size;
    double* panel = slots.panel(id - 1);
    const auto for_square = [&](const auto& body) {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, staged ? m * m : 0),
                           [&](int k) { body(k, k % m + k / m * 3 * m); });
    };
    DenseBlock l{panel, m, m, 3 * m};
    if (staged)
      l = {static_cast<double*>(team.team_shmem().get_shmem_aligned(8 * m * m, 16)), m, m, m};
    team.team_barrier();
    for_square([&](int packed, int stored) { l.data[packed] = panel[stored]; });
    factor_square(team, l, (id - 1) * m);
    for_square([&](int packed, int stored) { panel[stored] = l.data[packed]; });

    // The rows of U and V need only L, so no thread waits for another.
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, m, 3 * m), [&](int i) {
      for (int j = 0; j < m; j += tile) {
        double row[tile];
        reduce_row(panel + i, 3 * m, l, j, row);
        for (int c = 0; c < tile; ++c) {
          for (int k = 0; k < c; ++k) row[c] -= row[k] * l(j + c, j + k);
          panel[i + (j + c) * 3 * m] = row[c] *= l(j + c, j + c);
        }
      }
    });
  }

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    // The first level has nothing to take in, so only the odd blocks get a team.
    const std::int64_t multiple = (stride == 1 ? 2 : 1) * std::int64_t{team.league_rank()} + 1;
    if (stride > 1) update(team, multiple * stride, multiple % 2 == 1);
    if (multiple % 2 == 1) factor(team, multiple * stride);
  }
};

/// One level of a triangular solve, with a team for each block and right-hand side.
template <class Exec, bool Forward>
struct SubstituteLevel {
  typename CyclicFactor<Exec>::Slots slots;
  std::int64_t stride;
  Columns<double> all;

  /// The sum of a[k * step] times the rows of a block of x.
  KOKKOS_FORCEINLINE_FUNCTION double dot(const double* a, int step, const double* x,
                                         std::int64_t id) const {
    const std::int64_t first = (id - 1) * slots.size;
    const auto count = static_cast<int>(Kokkos::min<std::int64_t>(slots.size, slots.rows - first));
    double sum = 0;
#pragma unroll 8
    for (int k = 0; k < count; ++k) sum += load_constant(a + k * step) * x[first + k];
    return sum;
  }

  /// What the blocks that are already solved take from row i of this one.
  KOKKOS_FUNCTION double known(const double* x, std::int64_t id, int i) const {
    const int m = slots.size;
    const std::int64_t distance = Forward ? stride / 2 : stride;
    double sum = 0;
    if (distance > 0 && id > distance) {
      sum += Forward ? dot(slots.panel(id - distance - 1) + 2 * m + i, 3 * m, x, id - distance)
                     : dot(slots.panel(id - 1) + m + i * 3 * m, 1, x, id - distance);
    }
    if (distance > 0 && id + distance <= slots.blocks) {
      sum += Forward ? dot(slots.panel(id + distance - 1) + m + i, 3 * m, x, id + distance)
                     : dot(slots.panel(id - 1) + 2 * m + i * 3 * m, 1, x, id + distance);
    }
    return sum;
  }

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    const int m = slots.size;
    const std::int64_t turn = team.league_rank() / all.count;
    const std::int64_t multiple = (Forward && stride > 1 ? 1 : 2) * turn + 1;
    const std::int64_t id = multiple * stride;
    double* x = all[team.league_rank() % all.count];
    double* own = x + (id - 1) * m;
    const auto count = static_cast<int>(Kokkos::min<std::int64_t>(m, slots.rows - (id - 1) * m));
    auto* work = static_cast<double*>(
        team.team_shmem().get_shmem_aligned(sizeof(double) * m, sizeof(double)));
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, m), [&](int i) {
      work[i] = i < count ? own[i] - known(x, id, i) : 0;
      if (multiple % 2 == 0 && i < count) own[i] = work[i];
    });
    if (multiple % 2 == 0) return;

    // Backwards, the rows are counted from the last, so that L' is lower triangular too.
    const double* panel = slots.panel(id - 1);
    const auto place = [=](int i) { return Forward ? i : m - 1 - i; };
    const auto l = [=](int i, int j) {
      return load_constant(panel + (Forward ? i + j * 3 * m : place(j) + place(i) * 3 * m));
    };
    for (int j = 0; j < m; j += tile) {
      team.team_barrier();
      double solved[tile];
      for (int c = 0; c < tile; ++c) {
        solved[c] = work[place(j + c)];
        for (int k = 0; k < c; ++k) solved[c] -= l(j + c, j + k) * solved[k];
        solved[c] *= l(j + c, j + c);
        if (team.team_rank() == 0 && place(j + c) < count) own[place(j + c)] = solved[c];
      }
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j + tile, m), [&](int i) {
        double sum = 0;
        for (int c = 0; c < tile; ++c) sum += l(i, j + c) * solved[c];
        work[place(i)] -= sum;
      });
    }
  }
};

template <class Exec>
int team_size_for(const Exec& exec, int rows) {
  if (is_host<Exec>) return std::min(exec.concurrency(), 2);
  return std::min(32 * static_cast<int>(ceil_div(rows, 32)), most_threads);
}

/// The blocks that a level holds, or with `odd` those that it eliminates.
int blocks_at(int blocks, std::int64_t stride, bool odd) {
  return static_cast<int>(odd ? (blocks / stride + 1) / 2 : blocks / stride);
}

}  // namespace

template <class Exec>
CyclicFactor<Exec>::CyclicFactor(const Exec& exec, const BandShape& shape)
    : slots_{nullptr, shape.rows, block_size(shape),
             static_cast<int>(ceil_div(shape.rows, block_size(shape)))},
      panels_(allocate<double>(exec, "sheaf::BandCholesky::panels",
                               std::int64_t{3} * slots_.blocks * slots_.size * slots_.size)) {
  Kokkos::deep_copy(exec, panels_, 0.0);
  slots_.data = panels_.data();
  // The identity fills up the last block.
  const int height = 3 * slots_.size;
  const std::int64_t used = shape.rows - std::int64_t{slots_.blocks - 1} * slots_.size;
  if (used == slots_.size) return;
  const Kokkos::View<double*, Kokkos::LayoutStride, typename Exec::memory_space> spare(
      slots_.panel(slots_.blocks - 1) + used * (height + 1),
      Kokkos::LayoutStride(slots_.size - used, height + 1));
  Kokkos::deep_copy(exec, spare, 1.0);
}

template <class Exec>
double CyclicFactor<Exec>::bytes(const BandShape& shape) {
  return 24.0 * static_cast<double>(shape.rows + block_size(shape)) * block_size(shape);
}

template <class Exec>
std::int64_t CyclicFactor<Exec>::factor(const Exec& exec) const {
  const auto failed = allocate<std::int64_t>(exec, "sheaf::BandCholesky::failed", 1);
  fill(exec, failed, INT64_MAX);
  const std::size_t square_bytes = sizeof(double) * slots_.size * slots_.size + 16;
  const bool staged = square_bytes <= most_scratch_bytes;
  for (std::int64_t stride = 1; stride <= slots_.blocks; stride *= 2) {
    launch_bounded<most_threads, 3>("sheaf::BandCholesky::factor", exec,
                                    blocks_at(slots_.blocks, stride, stride == 1),
                                    team_size_for(exec, 2 * slots_.size), staged ? square_bytes : 0,
                                    ReduceLevel<Exec>{slots_, stride, failed.data(), staged});
  }
  const std::int64_t row = download(exec, failed)[0];
  return row == INT64_MAX ? -1 : std::min(row, slots_.rows - 1);
}

template <class Exec>
void CyclicFactor<Exec>::solve(const Exec& exec, Columns<double> x) const {
  static const std::string label = "sheaf::BandCholesky::solve";
  const int threads = team_size_for(exec, slots_.size);
  const std::size_t scratch = sizeof(double) * (slots_.size + 1);
  const int together = std::min(x.count, INT_MAX / slots_.blocks);
  for (int first = 0; first < x.count; first += together) {
    Columns<double> some = x;
    some.data = x[first];
    some.count = std::min(together, x.count - first);
    std::int64_t stride = 1;
    for (; stride <= slots_.blocks; stride *= 2) {
      launch_bounded<most_threads, 2>(
          label, exec, some.count * blocks_at(slots_.blocks, stride, stride == 1), threads, scratch,
          SubstituteLevel<Exec, true>{slots_, stride, some});
    }
    for (stride /= 2; stride > 0; stride /= 2) {
      launch_bounded<most_threads, 2>(label, exec,
                                      some.count * blocks_at(slots_.blocks, stride, true), threads,
                                      scratch, SubstituteLevel<Exec, false>{slots_, stride, some});
    }
  }
}

template class CyclicFactor<Instance>;

}  // namespace sheaf::detail
