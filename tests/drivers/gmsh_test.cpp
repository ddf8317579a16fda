#include <regex>

#include <gmock/gmock.h>

#include "sheaf/formats/gmsh.hpp"
#include "sheaf/formats/vtk.hpp"
#include "support/files.hpp"
#include "support/mutate.hpp"

namespace sheaf::test {
namespace {

using namespace formats;
using testing::HasSubstr;

template <class T>
std::string raw(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

// One right triangle, in two physical groups.
const std::string names =
    "$PhysicalNames\n2\n2 1 \"the plate\"\n2 2 \"steel\"\n$EndPhysicalNames\n";
const std::string text_2 =
    "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n" + names +
    "$Nodes\n3\n1 0 0 0\n2 1 0 0\n9000000 0 1 0\n$EndNodes\n"
    "$Elements\n2\n7 2 2 1 1 1 2 9000000\n8 2 2 2 1 1 2 9000000\n$EndElements\n";
const std::string text_4 =
    "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n" + names +
    "$Entities\n0 0 1 0\n1 0 0 0 1 1 0 2 1 -2 0\n$EndEntities\n"
    "$Nodes\n1 3 1 3\n2 1 1 3\n1\n2\n3\n0 0 0 0 0\n1 0 0 1 0\n0 1 0 0 1\n$EndNodes\n"
    "$Elements\n1 1 7 7\n2 1 2 1\n7 1 2 3\n$EndElements\n";
const std::string binary_2 =
    "$MeshFormat\n2.2 1 8\n" + raw({1}) + "\n$EndMeshFormat\n" + names + "$Nodes\n3\n" + raw({1}) +
    raw({0., 0., 0.}) + raw({2}) + raw({1., 0., 0.}) + raw({3}) + raw({0., 1., 0.}) +
    "\n$EndNodes\n$Elements\n2\n" + raw({2, 2, 2, 7, 1, 1, 1, 2, 3, 8, 2, 1, 1, 2, 3}) +
    "\n$EndElements\n";
const std::string binary_4 =
    "$MeshFormat\n4.1 1 8\n" + raw({1}) + "\n$EndMeshFormat\n" + names + "$Entities\n" +
    raw({0L, 0L, 1L, 0L}) + raw({1}) + raw({0., 0., 0., 1., 1., 0.}) + raw({2L}) + raw({1, 2}) +
    raw({0L}) + "\n$EndEntities\n$Nodes\n" + raw({1L, 3L, 1L, 3L}) + raw({2, 1, 0}) +
    raw({3L, 1L, 2L, 3L}) + raw({0., 0., 0., 1., 0., 0., 0., 1., 0.}) + "\n$EndNodes\n$Elements\n" +
    raw({1L, 1L, 7L, 7L}) + raw({2, 1, 2}) + raw({1L, 7L, 1L, 2L, 3L}) + "\n$EndElements\n";

std::string replaced(const std::string& text, const std::string& pattern, const std::string& by) {
  return std::regex_replace(text, std::regex(pattern), by);
}

TEST(Gmsh, EveryVersionAndSpellingGivesOneCellInBothGroups) {
  const Folder folder;
  for (const std::string& text :
       {text_2, text_4, binary_2, binary_4, "\xEF\xBB\xBF" + replaced(text_4, "\n", " \r\n\r\n"),
        "$Comments\nmine\n$EndComments\n" + replaced(text_2, "2 1 0 0", "2\t+1.0D0\t0 0")}) {
    SCOPED_TRACE(text);
    const GmshMesh mesh = read_gmsh(folder.write("a.msh", text));
    EXPECT_EQ(mesh.points, (std::vector<double>{0, 0, 0, 1, 0, 0, 0, 1, 0}));
    ASSERT_EQ(mesh.blocks.size(), 1U);
    EXPECT_EQ(mesh.blocks[0].nodes, (std::vector{0, 1, 2}));
    EXPECT_EQ(mesh.blocks[0].groups, (std::vector{0, 1}));
    EXPECT_EQ(mesh.blocks[0].tags, std::vector<std::int64_t>{7});
    EXPECT_EQ(mesh.groups[0].name, "the plate");
  }
}

TEST(Gmsh, ParametricNodesOfEachDimensionAreReadInVersion2) {
  const std::string text =
      "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$ParametricNodes\n4\n1 0 0 0 0 1\n2 1 0 0 1 5 0.5\n"
      "3 0 1 0 2 1 0.25 0.75\n4 0 0 1 3 1\n$EndParametricNodes\n"
      "$Elements\n1\n7 4 0 1 2 3 4\n$EndElements\n";
  const std::string binary =
      "$MeshFormat\n2.2 1 8\n" + raw({1}) + "\n$EndMeshFormat\n$ParametricNodes\n4\n" + raw({1}) +
      raw({0., 0., 0.}) + raw({0, 1, 2}) + raw({1., 0., 0.}) + raw({1, 5}) + raw({0.5}) + raw({3}) +
      raw({0., 1., 0.}) + raw({2, 1}) + raw({0.25, 0.75}) + raw({4}) + raw({0., 0., 1.}) +
      raw({3, 1}) + "\n$EndParametricNodes\n$Elements\n1\n" + raw({4, 1, 0, 7, 1, 2, 3, 4}) +
      "\n$EndElements\n";
  const Folder folder;
  for (const std::string& content : {text, binary}) {
    const GmshMesh mesh = read_gmsh(folder.write("a.msh", content));
    EXPECT_EQ(mesh.points, (std::vector<double>{0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1}));
    EXPECT_EQ(mesh.blocks.at(0).nodes, (std::vector{0, 1, 2, 3}));
  }
}

TEST(Gmsh, FaultsNameTheirLineAndCause) {
  const Folder folder;
  const auto refusal = [&](const std::string& text) {
    return thrown_by<InputError>([&] { (void)read_gmsh(folder.write("a.msh", text)); });
  };
  EXPECT_THAT(refusal("Point(1) = {0, 0, 0};"), HasSubstr("a.msh:1: expected a Gmsh mesh"));
  EXPECT_THAT(refusal(std::string("\xFF\xFE$\0M\0", 6)), HasSubstr("but found UTF-16 text"));
  EXPECT_THAT(refusal(replaced(text_4, "4.1", "4")),
              HasSubstr("a.msh:2: this is version 4 of the format"));
  EXPECT_THAT(refusal(replaced(text_2, "2 1 0 0", "2 1 0")),
              HasSubstr("a.msh:12: the line has too few values"));
  EXPECT_THAT(refusal(replaced(text_2, "2 1 0 0", "2 1,0 0 0")),
              HasSubstr("a.msh:12: '1,0' is not a number"));
  EXPECT_THAT(refusal(replaced(text_2, "2 1 0 0", "2 nan 0 0")),
              HasSubstr("a.msh:12: a coordinate is nan"));
  EXPECT_THAT(refusal(replaced(text_2, "2 1 0 0", "1 1 0 0")),
              HasSubstr("two nodes above this line have the tag 1"));
  EXPECT_THAT(refusal(replaced(text_2, "Nodes\n3", "Nodes\n2")),
              HasSubstr("a.msh:13: expected $EndNodes"));
  EXPECT_THAT(refusal(replaced(text_2, "Nodes\n3", "Nodes\n4")),
              HasSubstr("a.msh:14: $Nodes ends early"));
  EXPECT_THAT(refusal(replaced(text_2, "Nodes\n3", "Nodes\n99999999999")),
              HasSubstr("more than the rest can hold"));
  EXPECT_THAT(refusal(replaced(text_4, "7 1 2 3", "7 1 2 4")),
              HasSubstr("a.msh:26: element 7 uses node 4"));
  EXPECT_THAT(refusal(replaced(text_2, "7 2 2", "7 21 2")),
              HasSubstr("a.msh:17: element type 21 is not supported"));
  for (const std::string& text : {text_2, text_4, binary_2, binary_4}) {
    for (std::size_t size = 12; size + 1 < text.size(); ++size)
      EXPECT_THAT(refusal(text.substr(0, size)), HasSubstr("a.msh")) << size;
    EXPECT_THAT(refusal(text.substr(0, text.size() - 17)), HasSubstr("truncated"));
  }
}

TEST(Gmsh, DamagedFilesAreRefusedOrWellFormed) {
  const std::array seeds{text_2, text_4, binary_2, binary_4};
  const Folder folder;
  std::mt19937 random(3);
  int read = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    try {
      const GmshMesh mesh = read_gmsh(folder.write("a.msh", mutate(seeds[trial % 4], random)));
      for (const GmshBlock& block : mesh.blocks) {
        for (const int node : block.nodes)
          ASSERT_TRUE(node >= 0 && 3 * node < std::ssize(mesh.points));
      }
      ++read;
    } catch (const InputError& error) {
      ASSERT_THAT(error.what(), HasSubstr("a.msh"));
    }
  }
  EXPECT_GT(read, 50);
}

TEST(Vtk, ATet10HasItsLastTwoNodesSwapped) {
  const Folder folder;
  const std::vector nodes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  const std::vector<double> points(30, 0.5);
  write_vtu(folder / "a.vtu", points, {{11, nodes}}, {{"<b>", 3, points}});
  const std::string file = read_file(folder / "a.vtu");
  EXPECT_THAT(file, HasSubstr(raw({40L}) + raw({0, 1, 2, 3, 4, 5, 6, 7, 9, 8}) +
                              raw({8L, 10L, 1L}) + "\x18"));
  EXPECT_THAT(file, HasSubstr("Name=\"&#60;b&#62;\""));
}

TEST(Gmsh, AnEdgeThatIsListedTwiceCountsOnce) {
  const Folder folder;
  const GmshMesh mesh =
      read_gmsh(folder.write("a.msh", replaced(text_2, "\\$Elements\n2\n",
                                               "$$Elements\n4\n1 1 2 5 1 1 2\n2 1 2 5 1 2 1\n")));
  EXPECT_EQ(std::ranges::find(mesh.blocks, 1, &GmshBlock::type)->nodes, (std::vector{0, 1}));
}

}  // namespace
}  // namespace sheaf::test
