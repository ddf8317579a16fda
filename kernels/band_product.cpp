#include "sheaf/kernels/detail/band_product.hpp"

#include "sheaf/kernels/detail/device.hpp"

namespace sheaf::detail {
namespace {

template <class Exec, bool Half>
struct TileProduct {
  static constexpr std::int64_t tile_rows = 1024;  // x and y stay in the first-level cache
  static constexpr int group = 4;

  const BandMatrix<Exec>* a;
  Columns<const double> x;
  Columns<double> y;
  PartialSums dots;

  /// Adds diagonal d to rows [begin, end), leaving out what falls outside the matrix.
  KOKKOS_FUNCTION void add_clipped(int d, const double* KOKKOS_RESTRICT in,
                                   double* KOKKOS_RESTRICT out, std::int64_t begin,
                                   std::int64_t end) const {
    const double* values = &(*a)(0, d);
    const std::int64_t k = a->offset(d);
    const std::int64_t last = Kokkos::min(end, a->rows() - k);
    for (std::int64_t i = Kokkos::max(begin, -k); i < last; ++i) out[i] += values[i] * in[i + k];
    if constexpr (Half) {
      for (std::int64_t i = Kokkos::max(begin, k); i < end; ++i)
        out[i] += values[i - k] * in[i - k];
    }
  }

  /// Adds diagonals [d, d + group) to rows that they all cover.
  KOKKOS_FUNCTION void add_group(int d, const double* KOKKOS_RESTRICT in,
                                 double* KOKKOS_RESTRICT out, std::int64_t begin,
                                 std::int64_t end) const {
    const double* values[group];
    std::int64_t k[group];
    for (int g = 0; g < group; ++g) {
      values[g] = &(*a)(0, d + g);
      k[g] = a->offset(d + g);
    }
#pragma omp simd
    for (std::int64_t i = begin; i < end; ++i) {
      double above = out[i];
      double below = 0;
      for (int g = 0; g < group; ++g) {
        above += values[g][i] * in[i + k[g]];
        if constexpr (Half) below += values[g][i - k[g]] * in[i - k[g]];
      }
      out[i] = above + below;
    }
  }

  KOKKOS_FUNCTION void multiply_tile(std::int64_t begin, std::int64_t end) const {
    const double* main = &(*a)(0, 0);
    for (int c = 0; c < x.count; ++c) {
      const double* KOKKOS_RESTRICT in = x[c];
      double* KOKKOS_RESTRICT out = y[c];
      for (std::int64_t i = begin; i < end; ++i) out[i] = Half ? main[i] * in[i] : 0;
    }
    int d = Half ? 1 : 0;
    for (; d + group <= a->diagonals(); d += group) {
      const std::int64_t highest = a->offset(d + group - 1);
      const std::int64_t low = Kokkos::clamp(Half ? highest : -a->offset(d), begin, end);
      const std::int64_t high = Kokkos::clamp(a->rows() - highest, low, end);
      for (int c = 0; c < x.count; ++c) {
        add_group(d, x[c], y[c], low, high);
        for (int g = 0; low > begin && g < group; ++g) add_clipped(d + g, x[c], y[c], begin, low);
        for (int g = 0; high < end && g < group; ++g) add_clipped(d + g, x[c], y[c], high, end);
      }
    }
    for (; d < a->diagonals(); ++d) {
      for (int c = 0; c < x.count; ++c) add_clipped(d, x[c], y[c], begin, end);
    }
  }

  KOKKOS_FUNCTION void operator()(const ThreadPart& part) const {
    const std::int64_t last = part.begin(a->rows(), part.index + 1);
    const int dotted = dots.data == nullptr ? 0 : x.count;
    for (int c = 0; c < dotted; ++c) dots(part.index, c) = 0;
    for (std::int64_t begin = part.begin(a->rows(), part.index); begin < last; begin += tile_rows) {
      const std::int64_t end = Kokkos::min(begin + tile_rows, last);
      multiply_tile(begin, end);
      for (int c = 0; c < dotted; ++c) {
        const double* in = x[c] + begin;
        const double* out = y[c] + begin;
        const auto product = [=](std::int64_t i, double& s, double&) { s += in[i] * out[i]; };
        dots(part.index, c) += ThreadPart{0, 1}.sum_rows(end - begin, product).first;
      }
    }
  }
};

/// Width columns share each load of the matrix.
template <class Exec, bool Half, int Width>
struct TeamProduct {
  BandMatrix<Exec> a;
  Columns<const double> x;
  Columns<double> y;
  PartialSums dots;
  int groups;

  /// Adds every `groups`-th diagonal of one row, from `d`. Inside says that none leaves the matrix.
  template <bool Inside>
  KOKKOS_FORCEINLINE_FUNCTION void add_row(std::int64_t row, int d, const double* const* in,
                                           double* sum) const {
    const int diagonals = a.diagonals();
#pragma unroll 4
    for (; d < diagonals; d += groups) {
      const std::int64_t k = a.offset(d);
      const double* entry = &a(row, d);
      // Outside the matrix, load a harmless address, so that no branch separates the loads.
      const bool above = Inside || (row + k >= 0 && row + k < a.rows());
      const double upper = above ? load_constant(entry) : 0;
      const std::int64_t right = above ? row + k : row;
      for (int w = 0; w < Width; ++w) sum[w] += upper * load_constant(in[w] + right);
      if constexpr (Half) {
        const bool below = k > 0 && (Inside || row >= k);
        const double lower = below ? load_constant(entry - k) : 0;
        const std::int64_t left = Inside || below ? row - k : row;
        for (int w = 0; w < Width; ++w) sum[w] += lower * load_constant(in[w] + left);
      }
    }
  }

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    const auto& team = part.team;
    const int tile_rows = team.team_size() / groups;
    const int lane = team.team_rank() % tile_rows;
    const int group = team.team_rank() / tile_rows;
    auto* shared = static_cast<double*>(
        team.team_shmem().get_shmem_aligned(sizeof(double) * team.team_size(), sizeof(double)));

    for (int first = 0; first < x.count; first += Width) {
      const double* in[Width];
      double dot[Width];
      for (int w = 0; w < Width; ++w) {
        in[w] = x[Kokkos::min(first + w, x.count - 1)];
        dot[w] = 0;
      }
      for (std::int64_t begin = std::int64_t{part.index} * tile_rows; begin < a.rows();
           begin += std::int64_t{part.count} * tile_rows) {
        const std::int64_t row = begin + lane;
        double sum[Width] = {};
        if (begin >= a.half_bandwidth() && begin + tile_rows + a.half_bandwidth() <= a.rows()) {
          add_row<true>(row, group, in, sum);
        } else if (row < a.rows()) {
          add_row<false>(row, group, in, sum);
        }
        for (int w = 0; w < Width; ++w) {
          if (groups > 1) {
            shared[team.team_rank()] = sum[w];
            team.team_barrier();
            for (int g = 1; group == 0 && g < groups; ++g) sum[w] += shared[g * tile_rows + lane];
            team.team_barrier();
          }
          if (group == 0 && row < a.rows() && first + w < x.count) {
            y[first + w][row] = sum[w];
            dot[w] += sum[w] * load_constant(in[w] + row);
          }
        }
      }
      for (int w = 0; w < Width; ++w) {
        if (dots.data == nullptr || first + w >= x.count) continue;
        const double total = part.reduce(dot[w]);
        if (part.leads()) dots(part.index, first + w) = total;
      }
    }
  }
};

const std::string label = "sheaf::BandMatrix::product";

template <bool Half, class Exec>
void launch_team_product(const Exec& exec, const BandMatrix<Exec>& a, Columns<const double> x,
                         Columns<double> y, const PartialSums& dots, const BandTeams& shape) {
  const auto launch = [&](const auto& kernel) {
    launch_teams(label, exec, shape.teams, shape.team_size, sizeof(double) * (shape.team_size + 1),
                 kernel);
  };
  if (x.count == 1) {
    launch(TeamProduct<Exec, Half, 1>{a, x, y, dots, shape.groups});
  } else if (x.count <= 4) {
    launch(TeamProduct<Exec, Half, 4>{a, x, y, dots, shape.groups});
  } else {
    launch(TeamProduct<Exec, Half, 8>{a, x, y, dots, shape.groups});
  }
}

}  // namespace

template <class Exec>
void band_product_tiles(const Exec& exec, const BandMatrix<Exec>& a, Columns<const double> x,
                        Columns<double> y, PartialSums& dots) {
  dots.parts = count_parts(exec, a.rows(), std::int64_t{2} * a.diagonals() * x.count);
  if (a.layout() == BandLayout::half) {
    launch_threads(label, exec, dots.parts, TileProduct<Exec, true>{&a, x, y, dots});
  } else {
    launch_threads(label, exec, dots.parts, TileProduct<Exec, false>{&a, x, y, dots});
  }
}

template <class Exec>
void band_product_teams(const Exec& exec, const BandMatrix<Exec>& a, Columns<const double> x,
                        Columns<double> y, PartialSums& dots, const BandTeams& shape) {
  dots.parts = shape.teams;
  if (a.layout() == BandLayout::half) {
    launch_team_product<true>(exec, a, x, y, dots, shape);
  } else {
    launch_team_product<false>(exec, a, x, y, dots, shape);
  }
}

template <class Exec>
void band_product(const Exec& exec, const BandMatrix<Exec>& a, Columns<const double> x,
                  Columns<double> y, PartialSums& dots) {
  if constexpr (is_host<Exec>) {
    band_product_tiles(exec, a, x, y, dots);
  } else {
    // With too few rows to fill the device, several threads share each one.
    int groups = 1;
    while (groups < 32 && 8 * groups <= a.diagonals() &&
           2 * a.rows() * groups < exec.concurrency()) {
      groups *= 2;
    }
    const int teams = count_parts(exec, a.rows() * groups, 1);
    band_product_teams(exec, a, x, y, dots, {team_threads, groups, teams});
  }
}

template void band_product(const Instance&, const BandMatrix<Instance>&, Columns<const double>,
                           Columns<double>, PartialSums&);
template void band_product_teams(const Instance&, const BandMatrix<Instance>&,
                                 Columns<const double>, Columns<double>, PartialSums&,
                                 const BandTeams&);

}  // namespace sheaf::detail
