#include <numeric>
#include <random>

#include "../support/spaces.hpp"
#include "sheaf/kernels/band/detail/generators.hpp"
#include "sheaf/kernels/sparse/detail/block_matrix.hpp"
#include "sheaf/kernels/sparse/detail/block_product.hpp"
#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/linear/multigrid.hpp"

namespace sheaf::detail {
namespace {

using Exec = Instance;

std::vector<double> random_values(std::size_t count, std::mt19937& random) {
  std::vector<double> values(count);
  for (double& value : values) value = std::uniform_real_distribution<double>(-1, 1)(random);
  return values;
}

SHEAF_SPACE_TEST(Multigrid, TheProductOnTeamsAndTheTransposeMatchDenseOnes) {
  const Exec exec;
  std::mt19937 random(6);
  const int n = 37;
  std::vector<int> offsets{0};
  std::vector<int> columns;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      if (i == j || random() % 5 == 0) columns.push_back(j);
    }
    offsets.push_back(static_cast<int>(columns.size()));
  }
  const BlockMatrix<Exec, 2, 3> a({upload(exec, "o", offsets), upload(exec, "c", columns), n},
                                  upload(exec, "v", random_values(6 * columns.size(), random)));
  const auto dense = [&](const auto& m, int height, int width) {
    const std::vector<int> starts = download(exec, m.graph.offsets);
    const std::vector<int> at = download(exec, m.graph.columns);
    const std::vector<double> values = download(exec, m.values);
    std::vector all(n * height, std::vector<double>(n * width));
    for (int i = 0; i < n * height; ++i) {
      for (int k = starts[i / height]; k < starts[i / height + 1]; ++k)
        std::copy_n(&values[(k * height + i % height) * width], width, &all[i][at[k] * width]);
    }
    return all;
  };
  const BlockMatrix<Exec, 3, 2> t = transpose(exec, a);
  const BlockMatrix<Exec, 2, 2> c(exec, multiply(exec, a, t).graph);
  multiply_on_teams(exec, a, t, c);
  const auto rows = dense(a, 2, 3);
  const auto product = dense(c, 2, 2);
  for (int i = 0; i < 2 * n; ++i) {
    for (int j = 0; j < 2 * n; ++j) {
      EXPECT_NEAR(product[i][j],
                  std::inner_product(rows[i].begin(), rows[i].end(), rows[j].begin(), 0.0), 1e-13);
    }
  }
}

SHEAF_SPACE_TEST(Multigrid, BlockProductsMatchThePlainOne) {
  const Exec exec;
  std::mt19937 random(5);
  for (const int shape : {11, 22, 23, 32, 33, 36, 63, 66}) {
    for (const int rows : {1, 37, 2051}) {
      const int height = shape / 10;
      const int width = shape % 10;
      std::vector<int> offsets{0};
      std::vector<int> columns;
      for (int i = 0; i < rows; ++i) {
        for (auto count = random() % 40; count > 0; --count) columns.push_back(random() % rows);
        offsets.push_back(static_cast<int>(columns.size()));
      }
      const std::vector<double> wide = random_values(columns.size() * height * width, random);
      const std::vector<float> values(wide.begin(), wide.end());
      const std::vector<double> x = random_values(rows * 6, random);
      const std::vector<double> b = random_values(rows * height, random);
      std::vector<double> expected(b.size());
      for (int i = 0; i < rows * height; ++i) {
        expected[i] = 3 * x[i] + (5 - 0.5) * b[i];
        for (int k = offsets[i / height]; k < offsets[i / height + 1]; ++k) {
          for (int c = 0; c < width; ++c)
            expected[i] +=
                2.0 * values[(k * height + i % height) * width + c] * x[columns[k] * width + c];
        }
      }

      const CompactMatrix<Exec> m{{upload(exec, "o", offsets), upload(exec, "c", columns), rows},
                                  upload(exec, "v", values),
                                  height,
                                  width};
      const auto in = upload(exec, "x", x);
      const auto rhs = upload(exec, "b", b);
      const Combination weights{2, 3, -0.5, 5, rhs.data()};
      for (const int lanes : {0, 1, 32}) {
        const auto y = upload(exec, "y", b);
        if (lanes == 0) block_product(exec, m, in.data(), y.data(), weights);
        if (lanes > 0)
          block_product_teams(exec, m, in.data(), y.data(), weights, is_host<Exec> ? 1 : 32, lanes);
        const std::vector<double> got = download(exec, y);
        for (std::size_t i = 0; i < got.size(); ++i)
          ASSERT_NEAR(got[i], expected[i], 1e-12) << shape << " " << rows;
      }
    }
  }
}

/// A random matrix of blocks, and the same as a dense one, by rows.
template <int Height, int Width>
auto random_blocks(int rows, int columns, std::mt19937& random) {
  std::vector<int> offsets{0};
  std::vector<int> places;
  std::vector<double> values;
  std::vector<double> dense(rows * Height * columns * Width);
  for (int i = 0; i < rows; ++i) {
    for (int j = static_cast<int>(random() % 9); j < columns; j += 1 + random() % 9) {
      places.push_back(j);
      for (int e = 0; const double value : random_values(Height * Width, random)) {
        values.push_back(value);
        dense[((i * Height + e / Width) * columns + j) * Width + e % Width] = value;
        ++e;
      }
    }
    offsets.push_back(static_cast<int>(places.size()));
  }
  const Exec exec;
  const Graph<Exec> graph{upload(exec, "o", offsets), upload(exec, "c", places), columns};
  return std::pair(BlockMatrix<Exec, Height, Width>(graph, upload(exec, "v", values)), dense);
}

template <int Height, int Inner, int Width>
void expect_plain_product(int rows, int inner, int columns) {
  const Exec exec;
  std::mt19937 random(7);
  const auto [a, left] = random_blocks<Height, Inner>(rows, inner, random);
  const auto [b, right] = random_blocks<Inner, Width>(inner, columns, random);
  const BlockMatrix<Exec, Height, Width> c = multiply(exec, a, b);
  const std::vector<int> offsets = download(exec, c.graph.offsets);
  const std::vector<int> places = download(exec, c.graph.columns);
  const std::vector<double> values = download(exec, c.values);
  for (int i = 0; i < rows * Height; ++i) {
    std::vector<double> row(columns * Width);
    for (int k = offsets[i / Height]; k < offsets[i / Height + 1]; ++k)
      std::copy_n(&values[(k * Height + i % Height) * Width], Width, &row[places[k] * Width]);
    for (int j = 0; j < columns * Width; ++j) {
      for (int k = 0; k < inner * Inner; ++k)
        row[j] -= left[i * inner * Inner + k] * right[k * columns * Width + j];
      ASSERT_NEAR(row[j], 0, 1e-13) << Height << Inner << Width;
    }
  }
}

SHEAF_SPACE_TEST(Multigrid, ProductsOfBlockMatricesMatchThePlainOne) {
  expect_plain_product<2, 2, 3>(131, 37, 43);
  expect_plain_product<6, 3, 6>(37, 29, 23);
}

SHEAF_SPACE_TEST(Multigrid, ACycleOfManyVectorsIsThatOfEach) {
  const Exec exec;
  constexpr int n = 13 * 12 * 11;
  std::mt19937 random(8);
  for (const int block : {1, 2, 3}) {
    const int count = block * (block + 1) / 2;
    const auto modes = upload(exec, "m", random_values(std::size_t{n} * count, random));
    const Multigrid<Exec> multigrid =
        make_multigrid(exec, to_csr(exec, StencilRows{13, 12, 11, false, 6}),
                       {block, MultiVector<Exec>(modes.data(), n, count)});
    for (const int vectors : {3, 9, 13}) {
      const auto r = upload(exec, "r", random_values(std::size_t{n} * vectors, random));
      const auto together = allocate<double>(exec, "z", n, vectors);
      const auto alone = allocate<double>(exec, "z", n, 1);
      multigrid.preconditioner->apply(exec, MultiVector<Exec>(r.data(), n, vectors), together);
      const std::vector<double> got = download(exec, together);
      for (int c = 0; c < vectors; ++c) {
        multigrid.preconditioner->apply(exec, MultiVector<Exec>(r.data() + c * n, n, 1), alone);
        for (int i = 0; const double expected : download(exec, alone))
          ASSERT_NEAR(got[c * n + i++], expected, 1e-12) << block << " " << vectors;
      }
    }
  }
}

SHEAF_SPACE_TEST(Multigrid, TheCycleIsSymmetricAndPositive) {
  const Exec exec;
  constexpr int n = 19 * 20 * 21;
  const Multigrid<Exec> multigrid =
      make_multigrid(exec, to_csr(exec, StencilRows{19, 20, 21, false, 6}));
  EXPECT_GE(multigrid.levels.size(), 3U);
  std::mt19937 random(6);
  const std::vector<double> r = random_values(2 * n, random);
  const auto given = upload(exec, "r", r);
  const auto result = allocate<double>(exec, "z", n, 2);
  multigrid.preconditioner->apply(exec, MultiVector<Exec>(given.data(), n, 2), result);
  const std::vector<double> z = download(exec, result);
  const auto dot = [&](int a, int b) {
    return std::inner_product(&r[a * n], &r[a * n] + n, &z[b * n], 0.0);
  };
  EXPECT_GT(dot(0, 0), 0);
  EXPECT_NEAR(dot(0, 1), dot(1, 0), 1e-7 * dot(0, 0));  // its matrices are in single precision
  EXPECT_THROW((void)make_multigrid(exec, to_csr(exec, StencilRows{4, 1, 1, false, 2}), {2, {}}),
               std::invalid_argument);
}

}  // namespace
}  // namespace sheaf::detail
