// A product in single precision is limited less by memory than by the number of loads, so here a
// thread takes four rows, and four diagonals at a time, in loads of 16 bytes.

#include "sheaf/kernels/band/detail/band_product.hpp"
#include "sheaf/kernels/band/detail/single_band.hpp"
#include "sheaf/kernels/detail/lanes.hpp"

namespace sheaf::detail {
namespace {

constexpr int quad = 4;

template <class T>
struct alignas(16) Quad {
  T at[quad];
};

template <class Exec>
struct QuadProduct {
  SingleBand<Exec> a;
  const double* x;
  double* y;
  PartialSums dots;

  /// From a multiple of 4. Near the Edge, what lies outside the matrix is zero.
  template <bool Edge, class T>
  KOKKOS_FORCEINLINE_FUNCTION Quad<T> load(const T* column, std::int64_t row) const {
    if constexpr (Edge) {
      Quad<T> some;
      for (int r = 0; r < quad; ++r)
        some.at[r] = row + r >= 0 && row + r < a.rows() ? column[row + r] : 0;
      return some;
    } else {
      return *reinterpret_cast<const Quad<T>*>(column + row);
    }
  }

  template <bool Edge>
  KOKKOS_FORCEINLINE_FUNCTION double multiply(std::int64_t i) const {
    double sums[quad] = {};
    // The diagonals from d need two quads of x on each side: from i ± d, and the next further out.
    Quad<double> right = load<Edge>(x, i);
    Quad<double> left = right;
    for (int d = 0; d < a.diagonals(); d += quad) {
      const Quad<double> far_right = load<Edge>(x, i + d + quad);
      const Quad<double> far_left = load<Edge>(x, i - d - quad);
      SHEAF_UNROLL_ON_DEVICE
      for (int u = 0; u < quad; ++u) {
        const float* diagonal = &a(0, d + u);
        const Quad<float> above = load<Edge>(diagonal, i);
        const Quad<float> below = load<Edge>(diagonal, i - d);
        const Quad<float> far_below = u == 0 ? below : load<Edge>(diagonal, i - d - quad);
        SHEAF_UNROLL_ON_DEVICE
        for (int r = 0; r < quad; ++r) {
          const int ahead = (r + u) % quad;
          const int behind = (r - u + quad) % quad;
          const float mirror = d + u == 0 ? 0 : r >= u ? below.at[behind] : far_below.at[behind];
          sums[r] += above.at[r] * (r + u < quad ? right.at[ahead] : far_right.at[ahead]);
          sums[r] += mirror * (r >= u ? left.at[behind] : far_left.at[behind]);
        }
      }
      right = far_right;
      left = far_left;
    }
    const Quad<double> own = load<Edge>(x, i);
    double dot = 0;
    for (int r = 0; r < quad; ++r) {
      if (!Edge || i + r < a.rows()) y[i + r] = sums[r];
      dot += sums[r] * own.at[r];
    }
    return dot;
  }

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    const std::int64_t quads = 32 * ceil_div(a.rows(), 32 * quad);  // whole warps
    const std::int64_t reach = a.diagonals() + 2 * quad;
    // The last rows take the slow path, so they go first and finish in the others' shadow.
    const std::int64_t early = Kokkos::min(quads, 32 * (ceil_div(reach, 32 * quad) + 1));
    const SumPair total = part.sum_rows(quads, [&](std::int64_t turn, double& dot, double&) {
      const std::int64_t i = quad * (turn < early ? quads - early + turn : turn - early);
      if (i >= a.rows()) return;
      dot += i >= reach && i + reach <= a.rows() ? multiply<false>(i) : multiply<true>(i);
    });
    if (dots.data != nullptr && part.leads()) dots(part.index, 0) = total.first;
  }
};

}  // namespace

template <class Exec>
void band_product_quads(const Exec& exec, const SingleBand<Exec>& a, const double* x, double* y,
                        PartialSums& dots) {
  static const std::string label = "sheaf::BandMatrix::product";
  constexpr int threads = 128;
  dots.parts =
      static_cast<int>(std::min<std::int64_t>(ceil_div(a.rows(), quad * threads), max_parts(exec)));
  launch_bounded<threads, 5>(label, exec, dots.parts, is_host<Exec> ? 1 : threads, 0,
                             OnTeams<Exec, QuadProduct<Exec>>{{a, x, y, dots}});
}

template void band_product_quads(const Instance&, const SingleBand<Instance>&, const double*,
                                 double*, PartialSums&);

}  // namespace sheaf::detail
