// A mesh in parts gives the answers of the whole one.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/mesh_file.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using nlohmann::json;

const std::string bracket = R"(physics: elasticity
large_deflection: true
materials: [{youngs_modulus: 100, poisson_ratio: 0.3}]
boundary: [{group: xmin, displacement: 0}, {where: "x > 0.999", force: [0, 1, 0.5]}]
probes: {tip: [1, 1, 1], inside: [0.3, 0.4, 0.6]}
)";

class FemParts : public testing::Test {
 protected:
  FemParts() {
    for (const auto& file : std::filesystem::directory_iterator(SHEAF_SOURCE_DIR "/tests/meshes"))
      std::filesystem::copy(file.path(), folder / file.path().filename().string());
  }

  Finished run(int ranks, const std::string& mesh, const std::string& rest = bracket) {
    folder.write("in.yaml", fmt::format("problem: fem\nmesh: {}\n{}", mesh, rest));
    return ranks == 1 ? run_sheaf(folder, "run in.yaml --json")
                      : run_on_ranks(ranks, folder, "run in.yaml --json");
  }

  static void expect_same(const Finished& whole, const Finished& other, bool in_parts) {
    ASSERT_EQ(whole.status, 0) << whole.err;
    ASSERT_EQ(other.status, 0) << other.err;
    EXPECT_EQ(other.results().contains("mesh_in_parts"), in_parts);
    const json found = other.results().flatten();
    const json wanted = whole.results().flatten();
    for (const auto& [key, value] : wanted.items()) {
      for (const char* start : {"/nodes", "/cells", "/free_unknowns", "/measure", "/max", "/probes",
                                "/reactions", "/discretization_error"}) {
        if (!key.starts_with(start)) continue;
        EXPECT_NEAR(found.at(key), value, 1e-5 * (1 + std::abs(value.get<double>()))) << key;
      }
    }
  }

  Folder folder;
};

TEST_F(FemParts, OneRankJoinsTheParts) {
  const Finished whole = run(1, "{file: cube.msh}");
  for (const char* mesh : {"{file: cube_partitioned.msh}", "{file: cube_2.msh}"})
    expect_same(whole, run(1, mesh), false);
  std::filesystem::remove(folder / "cube_3.msh");
  expect_refusal(run(1, "{file: cube_2.msh}"),
                 "one of 3 parts of a mesh, and cube_3.msh is not beside it");
}

TEST_F(FemParts, RanksKeepTheirOwnPartitions) {
  SHEAF_NEEDS_MPI();
  const Finished whole = run(1, "{file: cube.msh, refine: 1}");
  for (const int ranks : {2, 3, 4}) {
    for (const char* mesh :
         {"{file: cube_partitioned.msh, refine: 1}", "{file: cube_1.msh, refine: 1}"})
      expect_same(whole, run(ranks, mesh), ranks <= 3);
  }
  expect_same(whole, run(4, "{file: cube.msh, refine: 1, in_parts: true}"), true);
}

TEST_F(FemParts, BoxesAreMadeInParts) {
  SHEAF_NEEDS_MPI();
  for (const char* element : {"tet10", "hex20", "wedge6"}) {
    const std::string mesh = fmt::format(
        "{{box: {{size: [1, 1, 1], cells: [5, 3, 2], element: {}}}, in_parts: true}}", element);
    expect_same(run(1, mesh), run(4, mesh), true);
  }
  const std::string plate =
      "{box: {size: [1, 1], cells: [6, 4], element: tri6}, refine: 2, in_parts: true}";
  const std::string heat =
      "physics: heat\nconductivity: 1 + T\nprobes: {p: [0.2, 0.9]}\nboundary: [{at: [0.5, 0.5], "
      "value: 1}, {exterior: true, convection: {coefficient: 1, ambient: 0}}]\n";
  expect_same(run(1, plate, heat), run(3, plate, heat), true);
  expect_refusal(run(2, plate, heat + "periodic: [x]\n"), "need the whole mesh");
}

TEST_F(FemParts, LongBlocksAreReadOnThreadsAndNameTheirFirstFault) {
  const int count = 40000;
  std::string tags;
  std::string points;
  std::string cells;
  for (int k = 1; k <= count + 2; ++k) {
    tags += fmt::format("{}\n", k);
    points += fmt::format("{} {} 0\n", k / 2, k % 2);
    if (k <= count) cells += fmt::format("{0} {0} {1} {2}\n", k, k + 1, k + 2);
  }
  const auto read = [&] {
    return formats::read_gmsh(folder.write(
        "long.msh",
        fmt::format("$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Nodes\n1 {0} 1 {0}\n2 1 0 "
                    "{0}\n{1}{2}$EndNodes\n$Elements\n1 {3} 1 {3}\n2 1 2 {3}\n{4}$EndElements\n",
                    count + 2, tags, points, count, cells)));
  };
  const formats::GmshMesh clean = read();
  EXPECT_EQ(clean.blocks.at(0).nodes.back(), count + 1);
  EXPECT_EQ(clean.points.at(std::size_t{3} * 29999), 15000);
  cells.insert(cells.find("\n20000 "), "\n");
  EXPECT_EQ(read().blocks.at(0).nodes, clean.blocks[0].nodes);
  for (const char* row : {"\n35000 ", "\n9000 "}) cells[cells.find(row) + 1] = 'x';
  EXPECT_THAT(read, testing::ThrowsMessage<formats::InputError>(
                        testing::HasSubstr(fmt::format(":{}: ", 10 + 2 * (count + 2) + 9000))));
}

}  // namespace
}  // namespace sheaf::test
