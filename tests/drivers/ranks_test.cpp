// Linear systems and finite elements on several ranks give one rank's results.

#include <numeric>
#include <random>
#include <regex>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/matrix_market.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using nlohmann::json;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

class Ranks : public testing::Test {
 protected:
  void SetUp() override { SHEAF_NEEDS_MPI(); }

  Finished attempt(int ranks, const std::string& yaml, const std::string& flags = "") {
    folder.write("in.yaml", yaml);
    return run_on_ranks(ranks, folder, "run in.yaml --json --quiet " + flags);
  }

  json run(int ranks, const std::string& yaml, const std::string& flags = "") {
    const Finished done = attempt(ranks, yaml, flags);
    EXPECT_EQ(done.status, 0) << done.err;
    EXPECT_EQ(done.json()["execution"]["ranks"], ranks);
    return done.results();
  }

  std::vector<double> solution() {
    return formats::read_dense_matrix(folder / "out/solution.mtx").values;
  }

  /// The 5-point Laplacian with its rows in random order, beside some rows that stand alone.
  void write_scrambled(int side, int lone) {
    std::vector<int> place(side * side + lone);
    std::iota(place.begin(), place.end(), 1);
    std::ranges::shuffle(place, std::mt19937(side));
    std::string text = fmt::format("%%MatrixMarket matrix coordinate real symmetric\n{0} {0} {1}\n",
                                   place.size(), place.size() + 2 * side * (side - 1));
    for (int i = 0; i < std::ssize(place); ++i) {
      text += fmt::format("{0} {0} 4\n", place[i]);
      if (i >= side * side) continue;
      if (i % side > 0) text += fmt::format("{} {} -1\n", place[i], place[i - 1]);
      if (i >= side) text += fmt::format("{} {} -1\n", place[i], place[i - side]);
    }
    folder.write("a.mtx", text);
  }

  static void expect_similar_iterations(const json& got, const json& one) {
    EXPECT_LE(got["iterations"].get<double>(), 1.3 * one["iterations"].get<double>());
    EXPECT_GE(got["iterations"].get<double>(), 0.7 * one["iterations"].get<double>());
  }

  /// Each number under these keys, to within a share of the largest under the same key.
  static void expect_same(const json& got, const json& one, const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
      const json wanted = one.at(key).flatten();
      const json found = got.at(key).flatten();
      double scale = 0;
      for (const json& value : wanted) scale = std::max(scale, std::abs(value.get<double>()));
      for (const auto& item : wanted.items())
        EXPECT_NEAR(found.at(item.key()), item.value(), 1e-8 * scale) << key << item.key();
    }
  }

  void expect_one_message(const Finished& done, int status, const std::string& cause) {
    EXPECT_EQ(done.status, status);
    EXPECT_THAT(done.err, HasSubstr(cause));
    EXPECT_EQ(done.err.find("sheaf: "), done.err.rfind("sheaf: ")) << done.err;
  }

  Folder folder;
  const std::string from_file =
      "problem: linear\nmatrix: {file: a.mtx}\nrhs: {solution: random}\n"
      "solver: {preconditioner: amg, tolerance: 1e-11}\n";
};

TEST_F(Ranks, EveryStorageAndMethodSolvesABand) {
  const std::string band =
      "problem: linear\nmatrix: {generate: {band: {rows: 1003, half_bandwidth: 17, margin: 0.1}}}\n"
      "rhs: {solution: random, columns: 3}\nsolver: {method: cg, tolerance: 1e-12}\n";
  const json one = run(1, band);
  const std::vector<double> wanted = solution();
  for (int ranks = 2; const char* setting :
                      {"matrix.storage=half_band", "matrix.storage=full_band", "matrix.storage=csr",
                       "solver.preconditioner=ic0", "solver.method=cholesky"}) {
    SCOPED_TRACE(setting);
    const json got = run(ranks = 5 - ranks, band, fmt::format("--set {}", setting));
    EXPECT_THAT(solution(), Pointwise(DoubleNear(1e-9), wanted));
    expect_same(got, one, {"rows", "nonzeros", "half_bandwidth", "diagonals"});
    if (std::string_view(setting).starts_with("matrix")) {
      EXPECT_NEAR(got["iterations"], one["iterations"], 1);
    }
  }
}

TEST_F(Ranks, ABandWiderThanARanksRowsReachesPastItsNeighbour) {
  const json got = run(3,
                       "problem: linear\nmatrix: {generate: {band: {rows: 7, half_bandwidth: 6}}}\n"
                       "rhs: {solution: random}\nsolver: {tolerance: 1e-13}\n");
  EXPECT_LT(got["max_error"], 1e-9);
}

TEST_F(Ranks, MultigridStaysEffectiveOnAFileInRandomOrder) {
  write_scrambled(150, 300);
  const json one = run(1, from_file);
  const std::vector<double> wanted = solution();
  for (const int ranks : {2, 3}) {
    const json got = run(ranks, from_file);
    EXPECT_THAT(solution(), Pointwise(DoubleNear(1e-7), wanted));
    EXPECT_EQ(got["nonzeros"], one["nonzeros"]);
    EXPECT_EQ(got["reordered"], true);
    EXPECT_GE(got["multigrid"]["unknowns"].size(), 3);
    expect_similar_iterations(got, one);
  }
}

TEST_F(Ranks, MultigridCopesWithRowsThatNothingJoins) {
  write_scrambled(1, 4000);
  EXPECT_LT(run(3, from_file)["max_error"], 1e-10);
}

TEST_F(Ranks, SymmetryIsJudgedByTheDiagonalOfAnotherRankToo) {
  folder.write("a.mtx",
               "%%MatrixMarket matrix coordinate real general\n3 3 4\n"
               "1 1 1\n2 2 1\n3 3 1e8\n1 3 1e-12\n");
  EXPECT_LT(run(3, from_file)["max_error"], 1e-6);
}

TEST_F(Ranks, GivenVectorsFollowTheirRows) {
  write_scrambled(9, 2);
  run(1, from_file, "--set output.matrix=true");
  const std::string matrix = read_file(folder / "out/matrix.mtx");
  std::filesystem::copy(folder / "out/solution.mtx", folder / "b.mtx");
  const std::string flags =
      "--set rhs.solution= --set rhs.file=b.mtx --set initial_guess.file=b.mtx --set "
      "solver.preconditioner=jacobi --set output.matrix=true";
  const json one = run(1, from_file, flags);
  const std::vector<double> wanted = solution();
  EXPECT_NEAR(run(3, from_file, flags)["iterations"], one["iterations"], 1);
  EXPECT_THAT(solution(), Pointwise(DoubleNear(1e-9), wanted));
  EXPECT_EQ(read_file(folder / "out/matrix.mtx"), matrix);
}

TEST_F(Ranks, ElasticityAgrees) {
  const std::vector<std::string> keys{
      "nodes",     "cells",           "free_unknowns",    "measure",       "loads",
      "reactions", "pattern_entries", "max_displacement", "max_von_mises", "probes"};
  const std::string block = R"(problem: fem
mesh: {box: {size: [2, 1, 1], cells: [24, 12, 12]}}
physics: elasticity
materials: [{youngs_modulus: 200, poisson_ratio: 0.3}]
body_force: [0, "x * y", -1]
boundary:
  - {group: xmin, displacement: {x: "0.01 * y", y: 0, z: 0}}
  - {group: zmax, pressure: "1 + x"}
  - {group: ymax, force: [1, 2, 3]}
  - {at: [2, 0, 0], force: [0, 0, -1]}
probes: {tip: [2, 0.5, 0.5], middle: [1, 0.5, 0.5], inside: [0.71, 0.33, 0.9]}
solver: {tolerance: 1e-11}
)";
  const std::string plate =
      fmt::format("run {}/inputs/fem/le1.yaml --json --output out --set solver.tolerance=1e-11",
                  SHEAF_SOURCE_DIR);
  const json solid = run(1, block);
  const json plane = run_on_ranks(1, folder, plate).results();
  for (const int ranks : {2, 3}) {
    json got = run(ranks, block);
    expect_same(got, solid, keys);
    expect_similar_iterations(got, solid);
    got = run_on_ranks(ranks, folder, plate).results();
    expect_same(got, plane, keys);
    expect_similar_iterations(got, plane);
  }
}

TEST_F(Ranks, TransientHeatAgreesAndWritesEachCellOnce) {
  const std::string heat = R"yaml(problem: fem
mesh: {box: {size: [1, 1, 1], cells: [7, 6, 5], element: tet10}}
physics: heat
materials: [{conductivity: 2, density: 3, specific_heat: 1}]
source: "z * t"
boundary:
  - {exterior: true, convection: {coefficient: "5 + t", ambient: "300 + y"}}
  - {group: xmin, value: "310 + sin(t)"}
time: {end: 1, step: 0.25, theta: 0.5, initial: "305 + x", output_every: 2}
probes: {top: [0.5, 0.5, 1], inside: [0.8, 0.1, 0.3]}
solver: {tolerance: 1e-12}
)yaml";
  const json one = run(1, heat);
  for (const int ranks : {3, 2}) {
    expect_same(run(ranks, heat), one, {"min", "max", "integral", "loads", "reactions", "probes"});
    const std::string index = read_file(folder / "out/solution_000002.pvtu");
    int cells = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const std::string name = fmt::format("solution_000002_rank{}.vtu", rank);
      EXPECT_THAT(index, HasSubstr("Source=\"" + name));
      const std::string start = read_file(folder / ("out/" + name)).substr(0, 400);
      std::smatch count;
      ASSERT_TRUE(std::regex_search(start, count, std::regex("NumberOfCells=\"(\\d+)")));
      EXPECT_NEAR(std::stoi(count[1]) * ranks, 1260, 250);
      cells += std::stoi(count[1]);
    }
    EXPECT_EQ(cells, one["cells"]);
  }
  EXPECT_THAT(read_file(folder / "out/solution.pvd"), HasSubstr("solution_000004.pvtu"));
  EXPECT_FALSE(exists(folder / "out/solution.vtu"));
  EXPECT_FALSE(exists(folder / "out/solution_rank2.vtu"));
}

TEST_F(Ranks, OneCellIsEnoughForThree) {
  const std::string cell =
      "problem: fem\nmesh: {box: {size: [2, 1], cells: [1, 1]}}\nphysics: poisson\n"
      "boundary: [{group: xmin, value: 1}, {group: xmax, flux: 3}]\nprobes: {p: [1, 0.5]}\n";
  const json got = run(3, cell);
  EXPECT_NEAR(got["probes"]["p"]["value"], 4, 1e-7);
  EXPECT_NEAR(got["reactions"]["xmin"], -3, 1e-7);
  expect_one_message(attempt(5, cell), 2, "4 nodes, fewer than the 5 ranks");
}

TEST_F(Ranks, AFaultOfAllGivesOneMessage) {
  expect_one_message(attempt(3, from_file + "colour: red\n"), 2, "in.yaml:5: unknown key 'colour'");
  expect_one_message(
      attempt(3,
              "problem: fem\nmesh: {box: {size: [1, 1], cells: [9, 9]}}\nphysics: plane_stress\n"
              "materials: [{youngs_modulus: 1, poisson_ratio: 0}]\n"
              "boundary: [{at: [1, 1], displacement: 0}]\n"),
      2, "the body is free to move: rotation about z");
}

TEST_F(Ranks, AFaultOfOneEndsAllAndLeavesEarlierResults) {
  const std::string square =
      "problem: fem\nmesh: {box: {size: [1, 1], cells: [30, 30]}}\nphysics: poisson\n"
      "boundary: [{exterior: true, value: 0}]\n";
  run(1, square);
  const std::string earlier = read_file(folder / "out/summary.json");
  for (const char* corner : {"x + y - 0.05", "1.95 - x - y"}) {
    expect_one_message(attempt(3, fmt::format("{}source: sqrt({})\n", square, corner)), 2,
                       "in.yaml:5");
  }
  EXPECT_EQ(read_file(folder / "out/summary.json"), earlier);
  for (const auto& entry : std::filesystem::directory_iterator(folder / "out"))
    EXPECT_TRUE(entry.is_regular_file()) << entry.path();
}

TEST_F(Ranks, ABadMatrixIsFoundOnWhicheverRankHoldsIt) {
  const std::string head = "%%MatrixMarket matrix coordinate real general\n3 3 4\n1 1 2\n2 2 2\n";
  folder.write("a.mtx", head + "3 3 -1\n1 1 1\n");
  for (const char* preconditioner : {"jacobi", "amg"}) {
    expect_one_message(
        attempt(3, from_file, fmt::format("--set solver.preconditioner={}", preconditioner)), 3,
        "the diagonal entry in row 3 is not positive");
  }
  folder.write("a.mtx", head + "3 3 2\n3 2 1\n");
  expect_one_message(attempt(3, from_file), 2, "a.mtx:6: the matrix is unsymmetric: entry (3,2)");
}

TEST_F(Ranks, APenaltyOnOneRankHidesNoOther) {
  std::string a = "%%MatrixMarket matrix coordinate real symmetric\n30 30 59\n1 1 1e20\n";
  std::string b = "%%MatrixMarket matrix array real general\n30 1\n1e20\n";
  for (int i = 2; i <= 30; ++i) {
    a += fmt::format("{0} {1} -1\n{0} {0} {2}\n", i, i - 1, i == 30 ? 1 : 2);
    b += "0\n";
  }
  folder.write("a.mtx", a);
  folder.write("b.mtx", b);
  const json results = run(3, "problem: linear\nmatrix: {file: a.mtx}\nrhs: {file: b.mtx}\n");
  EXPECT_THAT(solution(), testing::Each(DoubleNear(1, 1e-6)));
  EXPECT_LT(results["backward_error"], 1e-8);
  EXPECT_LT(results["error_estimate"], 1e-5);
}

TEST_F(Ranks, AMovedSupportAndItsNotesAreOneRanks) {
  const std::string input =
      "problem: fem\nmesh: {box: {size: [200, 10, 2], cells: [10, 2, 1]}}\nphysics: elasticity\n"
      "materials: [{youngs_modulus: 210000, poisson_ratio: 0}]\nboundary: [{group: xmin, "
      "displacement: [100, 0, 0]}, {group: xmax, force: [0, 0, 0.1]}]\n";
  const Finished done = attempt(3, input);
  EXPECT_NEAR(done.results()["reactions"]["xmin"][2], -0.1, 1e-6);
  EXPECT_THAT(done.json()["notes"].dump(), HasSubstr("lock in bending"));
}

}  // namespace
}  // namespace sheaf::test
