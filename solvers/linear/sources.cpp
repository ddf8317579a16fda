#include "sheaf/solvers/linear/detail/sources.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "sheaf/kernels/detail/device.hpp"
#include "sheaf/kernels/detail/relaxed.hpp"
#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/linear/detail/symmetry.hpp"

namespace sheaf {
namespace detail {
namespace {

HostRows checked(const CsrSpans& source) {
  const auto& offsets = source.row_offsets;
  if (offsets.size() < 2 || offsets.front() != 0 ||
      !std::is_sorted(offsets.begin(), offsets.end()) ||
      static_cast<std::size_t>(offsets.back()) != source.columns.size() ||
      source.values.size() != source.columns.size()) {
    throw std::invalid_argument(
        "the matrix needs at least one row, and row offsets that rise from 0 to the number of "
        "columns and values; it has " +
        std::to_string(offsets.size()) + " offsets, " + std::to_string(source.columns.size()) +
        " columns and " + std::to_string(source.values.size()) + " values");
  }
  CsrMatrix<Host> a{as_view(offsets), as_view(source.columns), as_view(source.values)};
  const std::int64_t bad =
      first_where("sheaf::check_matrix", Host{}, a.rows(), [&](std::int64_t i) {
        for (int k = offsets[i], previous = -1; k < offsets[i + 1]; previous = a.columns(k++)) {
          if (a.columns(k) <= previous || a.columns(k) >= a.rows() || !std::isfinite(a.values(k))) {
            return true;
          }
        }
        return false;
      });
  if (bad < a.rows()) {
    throw std::invalid_argument("row " + std::to_string(bad + 1) +
                                " of the matrix needs finite values in ascending columns that lie "
                                "inside the matrix");
  }
  return a;
}

HostRows checked(const RandomBand& band) {
  if (band.rows < 1 || band.half_bandwidth < 0 || band.half_bandwidth >= band.rows) {
    throw std::invalid_argument("the half bandwidth, " + std::to_string(band.half_bandwidth) +
                                ", must be from 0 to one less than the " +
                                std::to_string(band.rows) + " rows");
  }
  require(band.margin > 0 && std::isfinite(band.margin), "the margin must be positive",
          band.margin);
  return RandomBandRows{band.rows, band.half_bandwidth, band.margin, band.seed};
}

HostRows checked(const Stencil& stencil) {
  std::vector<std::int64_t> grid = stencil.grid;
  const auto dimensions = static_cast<double>(grid.size());
  require(dimensions >= 1 && dimensions <= 3, "a stencil's grid has one to three sizes",
          dimensions);
  for (const std::int64_t size : grid)
    require(size > 0, "a stencil's sizes are at least 1", static_cast<double>(size));
  grid.resize(3, 1);
  if (const double rows = 1.0 * grid[0] * grid[1] * grid[2]; rows > 1e18) {
    throw std::length_error("a grid of " + shortest(rows) +
                            " points is beyond any memory; the limit is 1e18");
  }
  return StencilRows{grid[0], grid[1], grid[2], stencil.corners,
                     stencil.corners ? std::pow(3.0, dimensions) - 1 : 2 * dimensions};
}

}  // namespace

HostRows checked_rows(const MatrixSource& source) {
  return std::visit([](const auto& matrix) { return checked(matrix); }, source);
}

std::optional<UnsymmetricMatrix> find_asymmetry(const HostRows& rows) {
  const auto* a = std::get_if<CsrMatrix<Host>>(&rows);
  if (a == nullptr) return {};
  const std::int64_t i =
      first_where("sheaf::check_matrix", Host{}, a->rows(), IsUnsymmetricRow<Host>{*a});
  if (i == a->rows()) return {};
  const int k = first_unsymmetric(*a, i);
  const std::string row = std::to_string(i + 1);
  const std::string column = std::to_string(a->columns(k) + 1);
  return UnsymmetricMatrix("the matrix is unsymmetric: entry (" + row + "," + column + ") is " +
                               shortest(a->values(k)) + " but entry (" + column + "," + row +
                               ") is " + shortest(mirror_of(*a, i, k)),
                           i, a->columns(k));
}

Structure structure_of(const CsrMatrix<Host>& a, std::span<const int> position) {
  std::vector<std::uint8_t> occupied(a.rows(), 0);
  std::int64_t nonzeros = 0;
  Kokkos::parallel_reduce(
      "sheaf::structure_of", Range<Host>(0, a.rows()),
      [&](std::int64_t i, std::int64_t& count) {
        a.for_each_in_row(i, [&](std::int64_t j, double) {
          raise_flag(
              occupied[position.empty() ? std::abs(j - i) : std::abs(position[j] - position[i])]);
          ++count;
        });
      },
      nonzeros);
  return structure_from(occupied, static_cast<double>(nonzeros));
}

Structure structure_of(const RandomBandRows& a) {
  const auto half = static_cast<double>(a.half_bandwidth);
  return {a.size * (2 * half + 1) - half * (half + 1), a.half_bandwidth, a.half_bandwidth + 1, {}};
}

Structure structure_of(const StencilRows& a) {
  std::set<std::int64_t> offsets;
  double nonzeros = 0;
  for (int neighbour = 0; neighbour < 27; ++neighbour) {
    const int dx = neighbour % 3 - 1;
    const int dy = neighbour / 3 % 3 - 1;
    const int dz = neighbour / 9 - 1;
    const std::int64_t pairs = (a.nx - dx * dx) * (a.ny - dy * dy) * (a.nz - dz * dz);
    if (pairs == 0 || (!a.corners && dx * dx + dy * dy + dz * dz > 1)) continue;
    nonzeros += static_cast<double>(pairs);
    offsets.insert(std::abs(dx + a.nx * (dy + a.ny * dz)));
  }
  return with_offsets(nonzeros, {offsets.begin(), offsets.end()});
}

std::vector<std::uint8_t> pattern_picture(const HostRows& rows, int size) {
  std::vector<std::uint8_t> picture(static_cast<std::size_t>(size) * size, 0);
  const bool generated = !std::holds_alternative<CsrMatrix<Host>>(rows);
  const auto draw = [&](const auto& a) {
    // Generated matrices are regular, so a sample of their rows gives the same picture.
    const std::int64_t step = generated ? (a.rows() / (8 * size)) | 1 : 1;
    const double scale = size / static_cast<double>(a.rows());
    const auto block = [=](std::int64_t i) { return static_cast<int>((i + 0.5) * scale); };
    Kokkos::parallel_for("sheaf::pattern_picture", Range<Host>(0, ceil_div(a.rows(), step)),
                         [&](std::int64_t sample) {
                           std::uint8_t* line = &picture[block(sample * step) * size];
                           a.for_each_in_row(sample * step, [&](std::int64_t j, double) {
                             raise_flag(line[block(j)]);
                           });
                         });
  };
  std::visit(draw, rows);
  return picture;
}

}  // namespace detail

CsrArrays to_csr_arrays(const MatrixSource& matrix) {
  const detail::Host host;
  const auto convert = [&](const auto& rows) {
    detail::require_memory(Space::openmp, 24 * detail::structure_of(rows).nonzeros,
                           "a copy of the matrix");
    return detail::to_csr(host, rows);
  };
  const CsrMatrix<detail::Host> a = std::visit(convert, detail::checked_rows(matrix));
  return {detail::download(host, a.row_offsets), detail::download(host, a.columns),
          detail::download(host, a.values)};
}

}  // namespace sheaf
