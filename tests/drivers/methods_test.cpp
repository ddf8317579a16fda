// The methods for any system and for eigenvalues, from an input, alone and on ranks.

#include <numbers>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/matrix_market.hpp"
#include "sheaf/solvers/space.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using nlohmann::json;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

class Methods : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (GetParam() > 1) SHEAF_NEEDS_MPI();
  }

  Finished attempt(const std::string& yaml, const std::string& command = "run") {
    folder.write("in.yaml", yaml);
    const std::string arguments = command + " in.yaml --json";
    return GetParam() == 1 ? run_sheaf(folder, arguments)
                           : run_on_ranks(GetParam(), folder, arguments);
  }

  json run(const std::string& yaml) {
    const Finished done = attempt(yaml);
    EXPECT_EQ(done.status, 0) << yaml << done.err;
    return done.results();
  }

  /// A 5-point stencil, with the weight `before` for the neighbours below the diagonal.
  void write_grid(const std::string& name, int side, double diagonal, double before, double after) {
    std::string text = fmt::format("%%MatrixMarket matrix coordinate real general\n{0} {0} {1}\n",
                                   side * side, side * side + 4 * side * (side - 1));
    for (int i = 1; i <= side * side; ++i) {
      text += fmt::format("{0} {0} {1}\n", i, diagonal);
      for (const int j : {(i - 1) % side > 0 ? i - 1 : 0, i - side}) {
        if (j > 0) text += fmt::format("{0} {1} {2}\n{1} {0} {3}\n", i, j, before, after);
      }
    }
    folder.write(name, text);
  }

  Folder folder;
  const std::string from_file = "problem: linear\nmatrix: {file: a.mtx}\n";
  const std::string system = from_file + "rhs: {solution: random, columns: 2}\n";
};

INSTANTIATE_TEST_SUITE_P(Ranks, Methods, testing::Values(1, 3));

TEST_P(Methods, TheDefaultFactorsWhatCgCannotSolve) {
  for (const auto& [diagonal, before, kind] :
       {std::tuple(4.0, -1.0, "llt"), std::tuple(3.7, -1.0, "ldlt"), std::tuple(6.0, -2.0, "lu")}) {
    write_grid("a.mtx", 23, diagonal, before, -1);
    const json got = run(system);
    EXPECT_EQ(got["factorization"], kind);
    EXPECT_EQ(got["preconditioner"], "none");
    EXPECT_EQ(got["symmetric"], before == -1);
    EXPECT_THAT(got["method_reason"].get<std::string>(), HasSubstr("factor"));
    EXPECT_LT(got["max_error"], 1e-11);
  }
}

TEST_P(Methods, MinresAndGmresTakeEveryPreconditioner) {
  for (const bool symmetric : {true, false}) {
    write_grid("a.mtx", 23, symmetric ? 3.95 : 5, symmetric ? -1 : -1.5, -1);
    for (const char* setting : {"jacobi, precision: mixed", "ilu0", "amg"}) {
      const json got =
          run(system + fmt::format("solver: {{method: {}, tolerance: 1e-11, preconditioner: {}}}\n",
                                   symmetric ? "minres" : "gmres", setting));
      EXPECT_LT(got["max_error"], 1e-7) << setting;
    }
  }
}

TEST_P(Methods, MixedPrecisionAndBlocksServeCg) {
  write_grid("a.mtx", 32, 4.4, -1.1, -1.1);
  const json mixed = run(system + "solver: {method: cg, precision: mixed, tolerance: 1e-12}\n");
  EXPECT_EQ(mixed["precision"], "mixed");
  EXPECT_LT(mixed["max_error"], 1e-9);
  const json blocks =
      run("problem: linear\nmatrix: {file: a.mtx, block_size: 2}\nrhs: {solution: random}\n"
          "solver: {preconditioner: amg, tolerance: 1e-12}\n");
  EXPECT_LT(blocks["iterations"], 30);
  EXPECT_LT(blocks["max_error"], 1e-9);
}

TEST_P(Methods, OneTriangleOfAFileNeedsAMethodThatSaysSo) {
  write_grid("a.mtx", 5, 4, -1, 0);
  expect_refusal(attempt(system), "its header must say 'symmetric'");
  EXPECT_LT(run(system + "solver: {method: direct}\n")["max_error"], 1e-13);
}

TEST_P(Methods, ASingularSystemExitsThree) {
  write_grid("a.mtx", 5, 2, -1, -1);  // 2 - 2 cos(pi / 3) - 2 cos(pi / 3) = 0
  const Finished done = attempt(system);
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.err, HasSubstr("the matrix is singular"));
  EXPECT_EQ(done.results()["status"], "singular");
}

TEST_P(Methods, EigenvaluesAreThoseOfTheFormula) {
  constexpr int side = 24;
  write_grid("a.mtx", side, 4, -1, -1);
  write_grid("m.mtx", side, 3, 0.25, 0.25);
  std::vector<double> all;
  for (int k = 0; k < side * side; ++k) {
    const auto wave = [](int m) { return 2 * std::cos(std::numbers::pi * (m + 1) / (side + 1)); };
    const double sum = wave(k % side) + wave(k / side);
    all.push_back((4 - sum) / (3 + 0.25 * sum));
  }
  std::ranges::sort(all);
  const auto expect = [&](const std::string& keys, int first, int count) {
    const json got =
        run(from_file +
            fmt::format("mass: {{file: m.mtx}}\neigenvalues: {{count: {}, {}}}\n", count, keys));
    EXPECT_THAT(got["eigenvalues"].get<std::vector<double>>(),
                Pointwise(DoubleNear(1e-12), std::vector(&all[first], &all[first] + count)));
    EXPECT_EQ(formats::read_dense_matrix(folder / "out/eigenvectors.mtx").values.size(),
              count * all.size());
  };
  expect("method: lobpcg", 0, 6);
  expect("method: lanczos, which: largest", side * side - 4, 4);
  expect(fmt::format("which: {{near: {}}}", all[1]), 1, 2);
  expect("method: dense", 0, 3);
}

TEST_P(Methods, EigenvaluesRefuseWhatDoesNotFit) {
  write_grid("a.mtx", 5, 4, -1, -1);
  write_grid("m.mtx", 5, 4, -1, 0);
  expect_refusal(attempt(system + "eigenvalues: {}\n"), "only one of the keys rhs, eigenvalues");
  expect_refusal(attempt(from_file + "eigenvalues: {count: 26}\n"), "in.yaml:3");
  expect_refusal(attempt(from_file + "eigenvalues: {}\nmass: {file: m.mtx}\n"), "m.mtx:");
}

TEST(Eigenvalues, RefuseTheKeysOfSystems) {
  const Folder folder;
  folder.write("a.mtx", "%%MatrixMarket matrix array real general\n1 1\n2\n");
  folder.write("in.yaml", "problem: linear\nmatrix: {file: a.mtx}\neigenvalues: {count: 1}\n");
  for (const char* setting :
       {"solver.precision=mixed", "solver.restart=3", "matrix.storage=csr", "matrix.reorder=rcm"}) {
    expect_refusal(run_sheaf(folder, fmt::format("run in.yaml --set {}", setting)),
                   "this is for a system");
  }
}

TEST_P(Methods, AMassThatIsIndefiniteInOneCornerFails) {
  write_grid("a.mtx", 11, 4, -1, -1);
  std::string mass = "%%MatrixMarket matrix coordinate real symmetric\n121 121 122\n121 120 1.5\n";
  for (int i = 1; i <= 121; ++i) mass += fmt::format("{0} {0} 1\n", i);
  folder.write("m.mtx", mass);
  const Finished done = attempt(from_file + "mass: {file: m.mtx}\neigenvalues: {method: lobpcg}\n");
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.err, HasSubstr("the mass matrix is not positive definite"));
}

TEST_P(Methods, ResidualsOfATinyMatrixDoNotVanish) {
  write_grid("a.mtx", 11, 4e-170, -1e-170, -1e-170);
  const std::string largest = from_file + "eigenvalues: {count: 1, which: largest, method: ";
  EXPECT_EQ(attempt(largest + "lobpcg}\n").status, 3);
  const json got = run(largest + "dense}\n");
  EXPECT_NEAR(got["eigenvalues"][0], 4e-170 * (1 + std::cos(std::numbers::pi / 12)), 1e-182);
  EXPECT_GT(got["residuals"][0], 0);
}

TEST_P(Methods, AThinPlateNeedsNoSetting) {
  const std::string plate =
      "problem: fem\nphysics: elasticity\n"
      "mesh: {box: {size: [1000, 1000, 2], cells: [16, 16, 1], element: hex20}}\n"
      "materials: [{youngs_modulus: 210000, poisson_ratio: 0, body_force: [0, 0, -7.70085e-5]}]\n"
      "boundary: [{group: xmin, displacement: [0, 0, 0]}]\n";
  const json got = run(plate);
  EXPECT_EQ(got["preconditioner"], "none");
  EXPECT_EQ(got["multigrid"]["unknowns"], json::array({got["rows"]}));
  const double beam = 1.5 * 7.70085e-5 * 1e12 / (210000 * 4);
  EXPECT_NEAR(got["max_displacement"], beam, 2e-3 * beam);
}

TEST_P(Methods, AFaultOnOneRankEndsARunThatHoldsAFactor) {
  expect_refusal(
      attempt("problem: fem\nphysics: heat\nmesh: {box: {size: [1, 1], cells: [30, 30]}}\n"
              "materials: [{conductivity: 1, density: 1, specific_heat: 1, source: sqrt(2.1 - x - "
              "y - t)}]\n"
              "time: {end: 1, step: 0.05, initial: 0}\nsolver: {method: direct}\n"),
      "source");
}

TEST(Check, CountsASparseFactor) {
  const Folder folder;
  for (const char* problem :
       {"problem: linear\nmatrix: {generate: {stencil: {grid: [40, 40, 40]}}}\nrhs: {solution: "
        "ones}\n",
        "problem: fem\nphysics: poisson\nmesh: {box: {size: [1, 1, 1], cells: [34, 34, 34]}}\n"
        "materials: [{source: 1}]\nboundary: [{group: xmin, value: 0}]\n"}) {
    folder.write("in.yaml", std::string(problem) + "solver: {method: direct}\n");
    const double planned = run_sheaf(folder, "check in.yaml --json").json()["memory_bytes"];
    const double peak = run_sheaf(folder, "run in.yaml --json --space openmp")
                            .json()["execution"]["peak_host_bytes"];
    EXPECT_GT(planned, 1e8);
    if (built_spaces().size() == 1) {
      EXPECT_NEAR(planned, peak, 0.3 * peak);
    }
  }
}

}  // namespace
}  // namespace sheaf::test
