#include "sheaf/solvers/kde/detail/series.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf::detail {
namespace {

/// It needs about 270 degrees. Rounding errors grow with kappa, and pairs get cheaper.
constexpr double greatest_kappa = 1000;

/// d_l, well past where it matters. The ratios of successive ones are stable from the top down.
std::vector<double> damping(double kappa) {
  std::vector<double> terms(static_cast<std::size_t>(30 + 11 * std::sqrt(kappa)));
  double ratio = 0;
  for (int l = static_cast<int>(terms.size()) - 1; l > 0; --l)
    terms[l] = ratio = kappa / (2 * l + 1 + kappa * ratio);
  terms[0] = 1;
  for (std::size_t l = 1; l < terms.size(); ++l) terms[l] *= terms[l - 1];
  return terms;
}

std::int64_t divided_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

}  // namespace

std::optional<int> series_degree(double kappa) {
  if (kappa > greatest_kappa) return {};
  const std::vector<double> terms = damping(kappa);
  const double allowed =
      1e-15 * kernel_height({KdeKernel::Type::von_mises_fisher, 0, kappa}) / uniform_density;
  int degree = static_cast<int>(terms.size()) - 1;
  for (double dropped = 0; degree > 0; --degree) {
    dropped += (2 * degree + 1) * terms[degree];
    if (dropped > allowed) break;
  }
  return degree;
}

SeriesLayout::SeriesLayout(Space space, double kappa, std::int64_t samples, std::int64_t usual_sets,
                           std::int64_t most_sets, int grid_rows)
    : orders(series_degree(kappa).value() + 1),
      width(static_cast<int>(divided_up(orders, block)) * block),
      sets(most_sets),
      rings(grid_rows) {
  // Runs stay in a cache while they are read for each order. A device needs enough of them to fill
  // it, and their sums should not take more room than many samples do.
  const bool host = space == Space::openmp;
  const std::int64_t wanted =
      std::max(divided_up(samples, host ? 4096 : 16384),
               std::min(divided_up(host ? 1 : 16, usual_sets), divided_up(samples, 256)));
  const std::int64_t most = std::max<std::int64_t>((std::int64_t{1} << 21) / terms(), 16);
  run = 32 * divided_up(samples, 32 * std::min(wanted, most));
  runs = divided_up(samples, run);
}

std::vector<double> series_tables(const SeriesLayout& layout, double kappa, bool axial) {
  const std::vector<double> terms = damping(kappa);
  std::vector<double> tables(2 * layout.terms());
  double first = uniform_density;  // the square of the scale of q_mm, over 4 pi
  for (int m = 0; m < layout.orders; ++m) {
    double* betas = &tables[std::int64_t{m} * layout.width];
    double* gains = betas + layout.terms();
    if (m > 0) first *= (2.0 * m + 1) / (2 * m);
    double square = m > 0 ? 2 * first : first;  // the order -m adds as much
    for (int l = m; l < layout.orders; ++l) {
      if (l > m) {
        betas[l - m] = 4.0 * (l * l - m * m) / (4 * l * l - 1);
        square /= betas[l - m];
      }
      // Odd harmonics cancel between a direction and its opposite.
      gains[l - m] = axial && l % 2 == 1 ? 0 : terms[l] * square;
    }
  }
  return tables;
}

}  // namespace sheaf::detail
