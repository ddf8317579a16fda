// Input past a limit is refused in little memory, and input within the limits is read.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

const std::string density = "problem: spherical_kde\nkernel: {type: epanechnikov, bandwidth: 9}\n";
const std::string tracks =
    "problem: tracks\nqueries: [{name: q, targets: [{latitude: 1, longitude: 1}], radius: 5}]\n";
const std::string poisson =
    "problem: fem\nphysics: poisson\nboundary: [{exterior: true, value: 0}]\n";
const std::string mesh_2 = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n";

/// `pattern` with each number from 1 in place of {0}.
std::string repeated(const std::string& pattern, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += fmt::format(fmt::runtime(pattern), i);
  return text;
}

class Limits : public testing::Test {
 protected:
  Finished run(const std::string& input, const std::string& command = "check") {
    folder.write("in.yaml", input);
    // A GPU's driver maps more than this by itself.
    const bool cap = run_sheaf(folder, "info").out.find("space cuda") == std::string::npos;
    return Program(folder, command + " in.yaml --json --space openmp --threads 1",
                   cap ? "ulimit -v 1048576; OMP_NUM_THREADS=1" : "")
        .wait();
  }

  void expect_refusal(const std::string& input, const std::string& message) {
    test::expect_refusal(run(input), message);
  }

  std::string gzipped(const std::string& text) {
    gzFile file = gzopen((folder / "part.gz").c_str(), "wb");
    gzfwrite(text.data(), 1, text.size(), file);
    gzclose(file);
    return read_file(folder / "part.gz");
  }

  Folder folder;
};

TEST_F(Limits, EveryReaderRefusesAGzipBomb) {
  const std::string blanks = gzipped(repeated(std::string(1023, ' ') + "\n", 1024));
  for (const auto& [input, start] : std::vector<std::pair<std::string, std::string>>{
           {density + "data: {file: a.gz}", "latitude,longitude\n1,2\n"},
           {tracks + "data: {file: a.gz}", "<gpx>"},
           {poisson + "mesh: {file: a.gz}", mesh_2},
           {"problem: linear\nmatrix: {file: a.gz}\nrhs: {solution: ones}",
            "%%MatrixMarket matrix array real general\n"},
           {"problem: gp\nmodel: {file: a.gz}", "["},
           {"problem: scan\nmodel: poisson\n"
            "data: {cases: a.gz, coordinates: a.gz, coordinate_system: cartesian}",
            "A 0 0\n"}}) {
    std::string bomb = gzipped(start);
    for (int mebibyte = 0; mebibyte < 2000; ++mebibyte) bomb += blanks;
    folder.write("a.gz", bomb);
    expect_refusal(input, "a.gz: the gzip data expands beyond the limit of 250 times its size");
  }
  folder.write("a.gz", gzipped("latitude,longitude\n1,2\n") + blanks + blanks);
  EXPECT_EQ(run(density + "data: {file: a.gz}").status, 0);
}

TEST_F(Limits, YamlAndXml) {
  expect_refusal("[" + std::string(1000000, ',') + "]", "the limit of 250000 values");
  const std::string long_key = "  ? " + std::string(400000, 'k') + "\n  : [";
  expect_refusal(density + "data:\n values:\n" + long_key + repeated("1,", 20000) + "]",
                 "there is no column 'latitude'");
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"<!DOCTYPE gpx [<!ENTITY a 'b'>]><gpx>&a;</gpx>", "entities are not expanded"},
           {"<gpx><trk><trks", "the file is empty or truncated"},
           {"<gpx>" + repeated("<a>", 64), "the limit of 64"},
           {"<gpx " + repeated("a{}='' ", 200000), "the limit of 1 MiB"}}) {
    folder.write("a.gpx", text);
    expect_refusal(tracks + "data: {file: a.gpx}", message);
  }
}

TEST_F(Limits, CountsInFiles) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {mesh_2 + "$Nodes\n9999999999\n", "more than the rest can hold"},
           {mesh_2 + repeated("$Nodes\n1\n{} 0 0 0\n$EndNodes\n", 101), "the limit of 100"},
           {"$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Entities\n1 0 0 0\n1 0 0 0 257" +
                repeated(" {}", 257) + "\n$EndEntities\n",
            "a.msh:6: the entity is in more physical groups than the limit of 256"}}) {
    folder.write("a.msh", text);
    expect_refusal(poisson + "mesh: {file: a.msh}", message);
  }
  std::filesystem::resize_file(folder / "a.msh", std::uintmax_t{1} << 40);  // sparse
  expect_refusal(poisson + "mesh: {file: a.msh}", "a.msh: too large for memory");
  folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 999999999999\n");
  expect_refusal("problem: linear\nmatrix: {file: a.mtx}\nrhs: {solution: ones}", "of memory");
  expect_refusal(density + "data: {file: a.mtx, missing: [" + repeated("{},", 101) + "]}",
                 "the limit of 100");
}

TEST_F(Limits, ManyFilesColumnsAndProbes) {
  for (int i = 0; i < 500; ++i) folder.write(fmt::format("f/{}.csv", i), "latitude,longitude\n1,2");
  const Finished files = run(density + "data: {file: f/*.csv}\nevaluate: {file: f/7.csv}", "run");
  EXPECT_EQ(files.results()["points"], 500);
  EXPECT_EQ(files.json()["input"]["checksums"].size(), 500U);
  EXPECT_EQ(files.out.find("\"f/7.csv\":"), files.out.rfind("\"f/7.csv\":"));

  folder.write("a.csv",
               "latitude,longitude" + repeated(",c{}", 20000) + "\n1,1" + repeated(",{}", 20000));
  const std::string wide = tracks + "data: {file: a.csv, track: [" + repeated("c{},", 20000);
  EXPECT_EQ(run(wide + "]}").json()["tracks"], 1);
  expect_refusal(wide + "3]}", "the column 'c1' is used twice");

  const Finished probes = run(poisson + "mesh: {box: {size: [1, 1], cells: [2, 2]}}\nprobes:\n" +
                                  repeated(" p{}: [0.5, 0.5]\n", 2000),
                              "run");
  EXPECT_EQ(probes.results()["probes"].size(), 2000U);
}

}  // namespace
}  // namespace sheaf::test
