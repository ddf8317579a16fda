#include <numeric>
#include <random>

#include "../support/spaces.hpp"
#include "sheaf/kernels/detail/block_product.hpp"
#include "sheaf/kernels/detail/convert.hpp"
#include "sheaf/kernels/detail/generators.hpp"
#include "sheaf/solvers/linear/multigrid.hpp"

namespace sheaf::detail {
namespace {

using Exec = Instance;

std::vector<double> random_values(std::size_t count, std::mt19937& random) {
  std::vector<double> values(count);
  for (double& value : values) value = std::uniform_real_distribution<double>(-1, 1)(random);
  return values;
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
