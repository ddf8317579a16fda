#include "../support/spaces.hpp"
#include "sheaf/kernels/band/detail/band_factor.hpp"
#include "sheaf/kernels/detail/random.hpp"

namespace sheaf::detail {
namespace {

using Exec = Instance;

/// Entry (i, j) of a lower triangle, with a diagonal entry of -1 in row `bad`.
struct Entries {
  BandShape shape;
  std::int64_t bad;

  KOKKOS_FUNCTION double operator()(std::int64_t i, std::int64_t j) const {
    const std::int64_t size = shape.rows / shape.systems;
    if (i == j) return i == bad ? -1 : 2.0 * shape.half_bandwidth + 1;
    return i / size == j / size ? 2 * keyed_uniform(1, i, j) - 1 : 0;
  }
};

template <class Slots>
struct Write {
  Entries entries;
  Slots slots;

  KOKKOS_FUNCTION void operator()(std::int64_t j) const {
    const BandShape& shape = entries.shape;
    for (std::int64_t i = j; i < shape.rows && i <= j + shape.half_bandwidth; ++i)
      slots(i, j) = entries(i, j);
  }
};

template <class Factor>
Factor filled(const Entries& entries) {
  const Factor factor(Exec{}, entries.shape);
  Kokkos::parallel_for("write", Range<Exec>(0, entries.shape.rows),
                       Write<typename Factor::Slots>{entries, factor.slots()});
  return factor;
}

template <class Factor>
void expect_solves(const BandShape& shape, int columns) {
  SCOPED_TRACE(std::to_string(shape.rows) + " x " + std::to_string(shape.half_bandwidth));
  const Exec exec;
  const Entries entries{shape, -1};
  const std::int64_t rows = shape.rows;
  const auto wanted = [&](std::int64_t k) { return keyed_uniform(2, k, 0); };
  std::vector<double> b(rows * columns);
  for (std::int64_t first = 0; first < rows * columns; first += rows) {
    for (std::int64_t j = 0; j < rows; ++j) {
      for (std::int64_t i = j; i < rows && i <= j + shape.half_bandwidth; ++i) {
        b[first + i] += entries(i, j) * wanted(first + j);
        if (i > j) b[first + j] += entries(i, j) * wanted(first + i);
      }
    }
  }
  const auto factor = filled<Factor>(entries);
  ASSERT_EQ(factor.factor(exec), -1);
  const Vector<Exec> x = upload(exec, "x", b);
  factor.solve(exec, MultiVector<Exec>(x.data(), rows, columns));
  const std::vector<double> found = download(exec, x);
  for (std::int64_t k = 0; k < rows * columns; ++k) ASSERT_NEAR(found[k], wanted(k), 1e-13) << k;
  for (const std::int64_t bad : {std::int64_t{0}, rows / 2, rows - 1})
    EXPECT_EQ(filled<Factor>({shape, bad}).factor(exec), bad);
}

template <class Factor>
void expect_solves_awkward_shapes() {
  for (const BandShape& shape :
       {BandShape{1, 0}, BandShape{9, 0}, BandShape{2, 1}, BandShape{8, 7}, BandShape{64, 4},
        BandShape{65, 4}, BandShape{131, 9}, BandShape{2101, 1}, BandShape{2207, 13},
        BandShape{2500, 50}, BandShape{300, 61}, BandShape{430, 133}, BandShape{70, 3, 10},
        BandShape{75, 11, 3}}) {
    expect_solves<Factor>(shape, shape.rows % 2 == 0 ? 1 : 3);
  }
}

SHEAF_SPACE_TEST(BandFactor, CyclicReductionSolvesAwkwardShapes) {
  expect_solves_awkward_shapes<CyclicFactor<Exec>>();
}

SHEAF_SPACE_TEST(BandFactor, TheSpacesOwnSolvesAwkwardShapes) {
  expect_solves_awkward_shapes<BandFactor<Exec>>();
}

}  // namespace
}  // namespace sheaf::detail
