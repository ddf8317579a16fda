#include <gmock/gmock.h>

#include "sheaf/formats/matrix_market.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

class LinearDriver : public testing::Test {
 protected:
  LinearDriver() {
    folder.write("in.yaml", "problem: linear\nmatrix:\n  file: A.mtx\nrhs: {file: b.mtx}\n");
    matrix("symmetric", "2 2 3\n1 1 2\n2 1 -1\n2 2 2\n");
    vectors("b.mtx", "2 1\n1\n1\n");
  }
  void matrix(const std::string& symmetry, const std::string& body) {
    folder.write("A.mtx", "%%MatrixMarket matrix coordinate real " + symmetry + "\n" + body);
  }
  void vectors(const std::string& name, const std::string& body) {
    folder.write(name, "%%MatrixMarket matrix array real general\n" + body);
  }
  Finished run(const std::string& flags = "") {
    return run_sheaf(folder, "run in.yaml --json " + flags);
  }
  void expect_refusal(const std::string& message, const std::string& flags = "") {
    test::expect_refusal(run(flags), message);
  }
  std::vector<double> solution() {
    return formats::read_dense_matrix(folder / "out/solution.mtx").values;
  }

  Folder folder;
};

TEST_F(LinearDriver, TheDiagonalOfASymmetricFileIsNotMirrored) {
  const auto summary = run().json();
  EXPECT_EQ(summary["results"]["nonzeros"], 4);
  EXPECT_EQ(summary["input"]["checksums"]["b.mtx"]["bytes"], read_file(folder / "b.mtx").size());
  EXPECT_THAT(solution(), ElementsAre(DoubleNear(1, 1e-14), DoubleNear(1, 1e-14)));
}

TEST_F(LinearDriver, SeveralRightHandSidesAndARestartFromTheSolution) {
  vectors("b.mtx", "2 2\n1\n1\n3\n0\n");
  EXPECT_EQ(run().results()["columns"].size(), 2U);
  EXPECT_THAT(solution(), testing::Pointwise(DoubleNear(1e-14), {1.0, 1.0, 2.0, 1.0}));
  EXPECT_EQ(run("--set initial_guess.file=out/solution.mtx").results()["iterations"], 0);
}

TEST_F(LinearDriver, BadFilesExitTwoWithLineAndCause) {
  vectors("x.mtx", "2 2\n1\n1\n1\n1\n");
  expect_refusal("x.mtx:2: this has 2 columns, but the right-hand side has 1",
                 "--set initial_guess.file=x.mtx");
  expect_refusal("rhs.columns: goes with rhs.solution", "--set rhs.columns=2");
  matrix("general", "2 2 3\n1 1 2\n2 1 -1\n2 2 2\n");
  expect_refusal("A.mtx:4: the matrix is unsymmetric: entry (2,1)");
  matrix("general", "2 3 0\n");
  expect_refusal("A.mtx:2: the matrix must be square");
  matrix("symmetric", "2000000000 2000000000 900000000000\n1 1 1\n");
  expect_refusal("A.mtx:2: a matrix of 2000000000 rows and 900000000000 entries needs");
  matrix("symmetric", "1 1 1\n1 1 1\n");
  expect_refusal("b.mtx:2: this has 2 rows, but the matrix has 1");
  expect_refusal("is available",
                 "--set 'matrix={generate: {band: {rows: 1e12, half_bandwidth: 50}}}' --set "
                 "'rhs={solution: ones}'");
}

TEST_F(LinearDriver, ALastLineWithoutAnEndIsNoted) {
  vectors("b.mtx", "2 1\n1\n2.5e+0");
  EXPECT_THAT(run().err, HasSubstr("b.mtx does not end its last line"));
}

TEST_F(LinearDriver, AShiftIsReported) {
  matrix("symmetric", "4 4 8\n1 1 3\n2 1 -2\n4 1 2\n2 2 3\n3 2 -2\n3 3 3\n4 3 -2\n4 4 3\n");
  const Finished shifted = run("--set 'rhs={solution: ones}' --set solver.preconditioner=ic0");
  EXPECT_THAT(shifted.err, HasSubstr("shift"));
  EXPECT_GT(shifted.results()["shift"], 0);
  EXPECT_THAT(solution(), testing::Each(DoubleNear(1, 1e-7)));
}

TEST_F(LinearDriver, AnIndefiniteMatrixWritesOnlyUnderFailed) {
  matrix("symmetric", "2 2 2\n1 1 2\n2 2 -2\n");
  const Finished failed = run("--set solver.method=cg");
  EXPECT_EQ(failed.status, 3);
  EXPECT_THAT(failed.err, HasSubstr("not positive definite"));
  EXPECT_EQ(failed.results()["converged"], false);
  EXPECT_TRUE(std::filesystem::exists(folder / "out/failed/report.html"));
  EXPECT_FALSE(std::filesystem::exists(folder / "out/summary.json"));
}

TEST_F(LinearDriver, AGeneratedMatrixCanBeSavedAndSolvedAgain) {
  const std::string rhs = "--set 'rhs={solution: random}' ";
  const auto first = run(rhs +
                         "--set 'matrix={generate: {band: {rows: 200, half_bandwidth: 9}}}' "
                         "--set 'output={matrix: true, gzip: true}'")
                         .results();
  const auto second = run(rhs + "--set matrix.file=out/matrix.mtx.gz").results();
  EXPECT_EQ(first["nonzeros"], second["nonzeros"]);
  EXPECT_THAT(solution(),
              testing::Pointwise(
                  DoubleNear(1e-6),
                  formats::read_dense_matrix(folder / "out/earlier/solution.mtx.gz").values));
}

TEST_F(LinearDriver, PeakMemoryOfAGeneratedSolveIsThatOfItsMatrixAndVectors) {
  if (run().json()["execution"]["space"] != "openmp")
    GTEST_SKIP() << "the GPU driver's own memory hides it";
  for (const std::string storage : {"half_band", "full_band", "csr"}) {
    const Finished large =
        run("--set 'matrix={generate: {band: {rows: 1e6, half_bandwidth: 20, margin: 1000}}}' "
            "--set 'rhs={solution: ones}' --set solver.method=cg --set matrix.storage=" +
            storage);
    const double matrix = storage == "half_band"   ? 8 * 21
                          : storage == "full_band" ? 8 * 41
                                                   : 12 * 41 + 4;
    EXPECT_NEAR(
        large.json()["execution"]["peak_host_bytes"].get<double>() / (1e6 * (matrix + 6 * 8)), 1,
        0.2)
        << storage;
  }
}

}  // namespace
}  // namespace sheaf::test
