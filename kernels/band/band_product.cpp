#include "sheaf/kernels/band/detail/band_product.hpp"

#include "sheaf/kernels/detail/device.hpp"

namespace sheaf::detail {
namespace {

template <class Matrix, bool Half>
struct TileProduct {
  using Value = std::remove_reference_t<decltype(std::declval<Matrix>()(0, 0))>;

  // Adjacent diagonals share their addresses in x, so more of them fit the registers at a time.
  static constexpr int adjacent = 8;
  static constexpr int scattered = 3;

  const Matrix* a;
  Columns<const double> x;
  Columns<double> y;
  PartialSums dots;

  /// Adds diagonal d to rows [begin, end), leaving out what falls outside the matrix.
  KOKKOS_FUNCTION void add_clipped(int d, const double* KOKKOS_RESTRICT in,
                                   double* KOKKOS_RESTRICT out, std::int64_t begin,
                                   std::int64_t end) const {
    const Value* values = &(*a)(0, d);
    const std::int64_t k = a->offset(d);
    const std::int64_t last = Kokkos::min(end, a->rows() - k);
    for (std::int64_t i = Kokkos::max(begin, -k); i < last; ++i) out[i] += values[i] * in[i + k];
    if constexpr (Half) {
      for (std::int64_t i = Kokkos::max(begin, k); i < end; ++i)
        out[i] += values[i - k] * in[i - k];
    }
  }

  /// Adds diagonals [d, d + Group) to rows that they all cover. Kept out of line, so that its loop
  /// has the registers to itself.
  template <int Group>
  [[gnu::noinline]] KOKKOS_FUNCTION void add_group(int d, const double* KOKKOS_RESTRICT in,
                                                   double* KOKKOS_RESTRICT out, std::int64_t begin,
                                                   std::int64_t end) const {
    const Value* upper[Group];
    const Value* lower[Group];
    std::int64_t beyond[Group];  // the first diagonal
    for (int g = 0; g < Group; ++g) {
      upper[g] = &(*a)(begin, d + g);
      lower[g] = upper[g] - (Half ? a->offset(d + g) : 0);
      beyond[g] = a->offset(d + g) - a->offset(d);
    }
    const double* right = in + begin + a->offset(d);
    const double* left = in + begin - (Half ? a->offset(d) : 0);
    out += begin;
#pragma omp simd
    for (std::int64_t i = 0; i < end - begin; ++i) {
      double above = out[i];
      double below = 0;
      for (int g = 0; g < Group; ++g) {
        const std::int64_t k = Group == adjacent ? g : beyond[g];
        above += upper[g][i] * right[i + k];
        if constexpr (Half) below += lower[g][i] * left[i - k];
      }
      out[i] = above + below;
    }
  }

  template <int Group>
  KOKKOS_FUNCTION void add_diagonals(int d, std::int64_t begin, std::int64_t end) const {
    const std::int64_t highest = a->offset(d + Group - 1);
    const std::int64_t low = Kokkos::clamp(Half ? highest : -a->offset(d), begin, end);
    const std::int64_t high = Kokkos::clamp(a->rows() - highest, low, end);
    for (int c = 0; c < x.count; ++c) {
      add_group<Group>(d, x[c], y[c], low, high);
      for (int g = 0; low > begin && g < Group; ++g) add_clipped(d + g, x[c], y[c], begin, low);
      for (int g = 0; high < end && g < Group; ++g) add_clipped(d + g, x[c], y[c], high, end);
    }
  }

  KOKKOS_FUNCTION void multiply_tile(std::int64_t begin, std::int64_t end) const {
    const Value* main = &(*a)(0, 0);
    for (int c = 0; c < x.count; ++c) {
      const double* KOKKOS_RESTRICT in = x[c];
      double* KOKKOS_RESTRICT out = y[c];
      for (std::int64_t i = begin; i < end; ++i) out[i] = Half ? main[i] * in[i] : 0;
    }
    int d = Half ? 1 : 0;
    while (d + scattered <= a->diagonals()) {
      const bool run =
          d + adjacent <= a->diagonals() && a->offset(d + adjacent - 1) - a->offset(d) < adjacent;
      run ? add_diagonals<adjacent>(d, begin, end) : add_diagonals<scattered>(d, begin, end);
      d += run ? adjacent : scattered;
    }
    if (d + 2 == a->diagonals()) add_diagonals<2>(d, begin, end);
    if (d + 1 == a->diagonals()) add_diagonals<1>(d, begin, end);
  }

  KOKKOS_FUNCTION void operator()(const ThreadPart& part) const {
    const std::int64_t last = part.begin(a->rows(), part.index + 1);
    // Long streams for the prefetcher, while x and y stay in the second-level cache.
    const std::int64_t tile_rows = 8 * Kokkos::max(1024 / x.count, 64);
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

/// Width columns share each load of the matrix. With Split, `groups` threads share each row.
template <class Matrix, bool Half, int Width, bool Split>
struct TeamProduct {
  Matrix a;
  Columns<const double> x;
  Columns<double> y;
  PartialSums dots;
  int groups;

  /// The columns of x from one row on. Spare lanes of the width repeat the last column.
  struct Window {
    const double* first;
    std::int64_t stride;
    int last;

    KOKKOS_FORCEINLINE_FUNCTION void add(double entry, std::int64_t k, double* sum) const {
      for (int w = 0; w < Width; ++w)
        sum[w] += entry * load_constant(first + Kokkos::min(w, last) * stride + k);
    }
  };

  /// A row that no diagonal leaves: the path of nearly all rows of a large matrix.
  KOKKOS_FORCEINLINE_FUNCTION void add_inner_row(std::int64_t row, const Window& in,
                                                 double* sum) const {
    if constexpr (Half) in.add(load_streaming(&a(row, 0)), 0, sum);
#pragma unroll 4
    for (int d = Half ? 1 : 0; d < a.diagonals(); ++d) {
      const std::int64_t k = a.offset(d);
      const auto* entry = &a(row, d);
      in.add(load_streaming(entry), k, sum);
      if constexpr (Half) in.add(load_streaming(entry - k), -k, sum);
    }
  }

  /// Every `step`-th diagonal from `first`. Entries outside the matrix count as zeros, so that no
  /// branch separates the loads and all of a batch are in flight together.
  KOKKOS_FORCEINLINE_FUNCTION void add_any_row(std::int64_t row, int first, int step,
                                               const Window& in, double* sum) const {
    constexpr int batch = Split || Half ? 4 : 1;
    for (; first < a.diagonals(); first += batch * step) {
#pragma unroll
      for (int u = 0; u < batch; ++u) {
        const bool stored = first + u * step < a.diagonals();
        const int d = stored ? first + u * step : first;
        const std::int64_t k = a.offset(d);
        const auto* entry = &a(row, d);
        const bool above = stored && row + k >= 0 && row + k < a.rows();
        in.add(above ? load_constant(entry) : 0, above ? k : 0, sum);
        const bool below = stored && k > 0 && row >= k;
        if constexpr (Half) in.add(below ? load_constant(entry - k) : 0, below ? -k : 0, sum);
      }
    }
  }

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    const auto& team = part.team;
    const int tile_rows = Split ? team.team_size() / groups : team.team_size();
    const int lane = team.team_rank() & (tile_rows - 1);
    const int group = Split ? team.team_rank() / tile_rows : 0;
    const std::int64_t padded = (a.rows() + tile_rows - 1) & -std::int64_t{tile_rows};
    const std::int64_t early =
        padded - ((a.rows() - a.half_bandwidth()) & -std::int64_t{tile_rows});
    double* shared = nullptr;
    if constexpr (Split) {
      shared = static_cast<double*>(
          team.team_shmem().get_shmem_aligned(sizeof(double) * team.team_size(), sizeof(double)));
    }

    for (int first = 0; first < (Width == 1 ? 1 : x.count); first += Width) {
      const int width = Width == 1 ? 1 : Kokkos::min(Width, x.count - first);
      double dot[Width] = {};
      for (std::int64_t turn = std::int64_t{part.index} * tile_rows; turn < a.rows();
           turn += std::int64_t{part.count} * tile_rows) {
        // The last rows take the slow path, so they go first and finish in the others' shadow.
        const std::int64_t row = (turn < early ? turn + padded - early : turn - early) + lane;
        const Window in{x[first] + row, x.stride, width - 1};
        double sum[Width] = {};
        if (!Split && row >= a.half_bandwidth() && row + a.half_bandwidth() < a.rows()) {
          add_inner_row(row, in, sum);
        } else if (row < a.rows()) {
          add_any_row(row, group, Split ? groups : 1, in, sum);
        }
        for (int w = 0; w < Width; ++w) {
          if constexpr (Split) {
            shared[team.team_rank()] = sum[w];
            team.team_barrier();
            for (int g = 1; group == 0 && g < groups; ++g) sum[w] += shared[g * tile_rows + lane];
            team.team_barrier();
          }
          if (group == 0 && row < a.rows() && w < width) {
            y[first + w][row] = sum[w];
            dot[w] += sum[w] * load_constant(in.first + w * in.stride);
          }
        }
      }
      for (int w = 0; w < Width; ++w) {
        if (dots.data == nullptr || w >= width) continue;
        const double total = part.reduce({dot[w], 0}).first;
        if (part.leads()) dots(part.index, first + w) = total;
      }
    }
  }
};

const std::string product_label = "sheaf::BandMatrix::product";

template <bool Half, int Width, class Exec, class Matrix>
void launch_team_product(const Exec& exec, const Matrix& a, Columns<const double> x,
                         Columns<double> y, const PartialSums& dots, const BandTeams& shape) {
  if (shape.groups == 1) {
    launch_teams<Width == 1 ? 4 : 2>(product_label, exec, shape.teams, shape.team_size, 0,
                                     TeamProduct<Matrix, Half, Width, false>{a, x, y, dots, 1});
  } else {
    launch_teams<2>(product_label, exec, shape.teams, shape.team_size,
                    sizeof(double) * (shape.team_size + 1),
                    TeamProduct<Matrix, Half, Width, true>{a, x, y, dots, shape.groups});
  }
}

/// Calls work with a constant that says whether the matrix has the half layout.
template <class Exec, class Work>
void with_layout(const BandMatrix<Exec>& a, const Work& work) {
  a.layout() == BandLayout::half ? work(std::true_type{}) : work(std::false_type{});
}

template <class Exec, class Work>
void with_layout(const SingleBand<Exec>& /*a*/, const Work& work) {
  work(std::true_type{});
}

}  // namespace

/// For threads with caches and SIMD lanes: a tile of rows takes a few diagonals at a time.
template <class Exec, class Matrix>
void band_product_tiles(const Exec& exec, const Matrix& a, Columns<const double> x,
                        Columns<double> y, PartialSums& dots) {
  dots.parts = count_parts(exec, a.rows(), std::int64_t{2} * a.diagonals() * x.count);
  with_layout(a, [&](auto upper_only) {
    launch_threads(product_label, exec, dots.parts,
                   TileProduct<Matrix, decltype(upper_only)::value>{&a, x, y, dots});
  });
}

template <class Exec, class Matrix>
void band_product_teams(const Exec& exec, const Matrix& a, Columns<const double> x,
                        Columns<double> y, PartialSums& dots, const BandTeams& shape) {
  dots.parts = shape.teams;
  with_layout(a, [&](auto upper_only) {
    x.count == 1 ? launch_team_product<decltype(upper_only)::value, 1>(exec, a, x, y, dots, shape)
                 : launch_team_product<decltype(upper_only)::value, 4>(exec, a, x, y, dots, shape);
  });
}

template <class Exec, class Matrix>
void band_product(const Exec& exec, const Matrix& a, Columns<const double> x, Columns<double> y,
                  PartialSums& dots) {
  if constexpr (is_host<Exec>) {
    band_product_tiles(exec, a, x, y, dots);
  } else {
    if constexpr (std::is_same_v<Matrix, SingleBand<Exec>>) {
      if (x.count == 1 && a.half_bandwidth() < a.diagonals() && a.diagonals() > 8 &&
          a.rows() > exec.concurrency() && reinterpret_cast<std::uintptr_t>(x.data) % 16 == 0) {
        return band_product_quads(exec, a, x.data, y.data, dots);
      }
    }
    // With too few rows to fill the device, several threads share each one.
    int groups = 1;
    while (groups < 32 && 4 * groups < a.diagonals() && a.rows() * groups < exec.concurrency()) {
      groups *= 2;
    }
    const auto teams = static_cast<int>(
        std::min<std::int64_t>(ceil_div(a.rows() * groups, team_threads), max_parts(exec)));
    band_product_teams(exec, a, x, y, dots, {team_threads, groups, teams});
  }
}

template void band_product(const Instance&, const BandMatrix<Instance>&, Columns<const double>,
                           Columns<double>, PartialSums&);
template void band_product(const Instance&, const SingleBand<Instance>&, Columns<const double>,
                           Columns<double>, PartialSums&);
template void band_product_teams(const Instance&, const BandMatrix<Instance>&,
                                 Columns<const double>, Columns<double>, PartialSums&,
                                 const BandTeams&);

}  // namespace sheaf::detail
