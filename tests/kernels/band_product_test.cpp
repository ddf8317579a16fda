#include <map>
#include <numeric>
#include <random>
#include <set>

#include "../support/spaces.hpp"
#include "sheaf/kernels/band/detail/band_product.hpp"
#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/kernels/sparse/detail/csr_product.hpp"

namespace sheaf::detail {
namespace {

using Exec = Instance;

/// A random symmetric matrix on some diagonals, with its product worked out entry by entry.
struct Sample {
  int rows;
  int columns;
  std::vector<std::int64_t> offsets;
  CsrMatrix<Exec> csr;
  MultiVector<Exec> x;
  std::vector<double> host_x;
  std::vector<double> expected;

  Sample(int size, int count, int diagonals, int reach) : rows(size), columns(count) {
    std::mt19937 random(size * 31 + diagonals);
    std::uniform_real_distribution<double> uniform(-1, 1);
    std::set<std::int64_t> chosen{0};
    while (std::ssize(chosen) < std::min({diagonals, rows, reach})) {
      chosen.insert(random() % std::min(rows, reach));
    }
    offsets.assign(chosen.begin(), chosen.end());
    std::vector<std::map<int, double>> entries(rows);
    for (const std::int64_t k : offsets) {
      for (int i = 0; i + k < rows; ++i)
        entries[i][i + k] = entries[i + k][i] = static_cast<float>(uniform(random));
    }
    for (int i = 0; i < rows * columns; ++i) host_x.push_back(uniform(random));
    expected.assign(host_x.size(), 0);
    std::vector<int> starts{0};
    std::vector<int> indices;
    std::vector<double> values;
    for (int i = 0; i < rows; ++i) {
      for (const auto& [j, value] : entries[i]) {
        indices.push_back(j);
        values.push_back(value);
        for (int c = 0; c < columns; ++c) expected[c * rows + i] += value * host_x[c * rows + j];
      }
      starts.push_back(static_cast<int>(indices.size()));
    }
    const Exec exec;
    csr = {upload(exec, "starts", starts), upload(exec, "indices", indices),
           upload(exec, "values", values)};
    x = allocate<double>(exec, "x", rows, columns);
    Kokkos::deep_copy(x, MultiVector<Host>(host_x.data(), rows, columns));
  }

  template <class Product>
  void check(const Product& product) const {
    const Exec exec;
    const auto y = allocate<double>(exec, "y", rows, columns);
    constexpr int stride = 4096;
    const auto shares = allocate<double>(exec, "shares", stride * columns);
    fill(exec, y, NAN);
    fill(exec, shares, NAN);
    PartialSums dots{shares.data(), stride, 0};
    product(y, dots);
    const std::vector<double> got = download(exec, y);
    const std::vector<double> parts = download(exec, shares);
    for (std::size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i], expected[i], 1e-12) << i;
    for (int c = 0; c < columns; ++c) {
      const double* first = &host_x[c * rows];
      EXPECT_NEAR(std::accumulate(&parts[c * stride], &parts[c * stride] + dots.parts, 0.0),
                  std::inner_product(first, first + rows, &expected[c * rows], 0.0), 1e-9);
    }
  }
};

template <class Check>
void for_awkward_samples(const Check& check) {
  // rows, columns, diagonals, and how far they reach
  const int shapes[][4] = {{1, 1, 1, 1},       {2, 2, 2, 2},        {7, 1, 7, 7},
                           {31, 3, 5, 31},     {33, 1, 33, 33},     {257, 5, 51, 51},
                           {1023, 1, 6, 1023}, {1025, 9, 9, 40},    {2049, 1, 51, 51},
                           {700, 1, 300, 700}, {9001, 2, 13, 5000}, {9001, 1, 4, 4}};
  for (const auto& shape : shapes) {
    SCOPED_TRACE(testing::Message() << shape[0] << " rows, " << shape[2] << " diagonals");
    check(Sample(shape[0], shape[1], shape[2], shape[3]));
  }
}

SHEAF_SPACE_TEST(BandProduct, MatchesThePlainProductInBothLayouts) {
  for_awkward_samples([](const Sample& s) {
    for (const BandLayout layout : {BandLayout::half, BandLayout::full}) {
      const auto a = to_band(Exec{}, s.csr, s.offsets, layout);
      s.check([&](const auto& y, PartialSums& dots) { band_product(Exec{}, a, s.x, y, dots); });
    }
  });
}

SHEAF_SPACE_TEST(BandProduct, SinglePrecisionMatchesOnEntriesThatItHolds) {
  for_awkward_samples([](const Sample& s) {
    for (const BandLayout layout : {BandLayout::half, BandLayout::full}) {
      const SingleBand<Exec> a(Exec{}, to_band(Exec{}, s.csr, s.offsets, layout));
      s.check([&](const auto& y, PartialSums& dots) { band_product(Exec{}, a, s.x, y, dots); });
      if (s.columns > 1 || a.half_bandwidth() >= a.diagonals()) continue;
      s.check([&](const auto& y, PartialSums& dots) {
        band_product_quads(Exec{}, a, s.x.data(), y.data(), dots);
      });
    }
  });
}

SHEAF_SPACE_TEST(BandProduct, TheTeamKernelMatchesInEveryShape) {
  const int size = is_host<Exec> ? std::min(Exec{}.concurrency(), 2) : team_threads;
  for_awkward_samples([&](const Sample& s) {
    for (const BandLayout layout : {BandLayout::half, BandLayout::full}) {
      const auto a = to_band(Exec{}, s.csr, s.offsets, layout);
      for (int groups = 1; groups <= std::min(size, s.rows > 300 && is_host<Exec> ? 1 : 32);
           groups *= 2) {
        s.check([&](const auto& y, PartialSums& dots) {
          band_product_teams(Exec{}, a, s.x, y, dots, {size, groups, 3});
        });
      }
    }
  });
}

SHEAF_SPACE_TEST(BandProduct, CsrMadeFromABandGivesTheSameProduct) {
  for_awkward_samples([](const Sample& s) {
    const Exec exec;
    const CsrMatrix<Exec> back = to_csr(exec, to_band(exec, s.csr, s.offsets, BandLayout::half));
    EXPECT_EQ(download(exec, back.columns), download(exec, s.csr.columns));
    const CsrProduct<Exec> product(back);
    s.check([&](const auto& y, PartialSums& dots) { product.apply_and_dot(exec, s.x, y, dots); });
  });
}

SHEAF_SPACE_TEST(BandProduct, RefusesBadOffsets) {
  using Offsets = std::vector<std::int64_t>;
  for (const Offsets& offsets :
       {Offsets{}, Offsets{1}, Offsets{0, 0}, Offsets{-1, 0}, Offsets{0, 4}}) {
    EXPECT_THROW(BandMatrix<Exec>(Exec{}, 4, offsets, BandLayout::half), std::invalid_argument);
  }
}

}  // namespace
}  // namespace sheaf::detail
