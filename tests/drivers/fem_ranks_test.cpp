// Each analysis gives on several ranks what it gives on one.

#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

using nlohmann::json;

double largest_in(const json& value) {
  double largest = value.is_number() ? std::abs(value.get<double>()) : 0;
  if (!value.is_structured()) return largest;
  for (const json& item : value) largest = std::max(largest, largest_in(item));
  return largest;
}

/// Relative to the largest number under the same key.
void expect_close(const json& alone, const json& shared, const std::string& key) {
  const json numbers = alone.flatten();
  const json others = shared.flatten();
  ASSERT_EQ(numbers.size(), others.size()) << key;
  const double tolerance = 2e-5 * largest_in(alone) + 1e-9;
  for (const auto& [place, value] : numbers.items()) {
    if (value.is_number()) {
      EXPECT_NEAR(others.at(place), value, tolerance) << key << place;
    }
  }
}

void expect_same_answers(const std::string& input, const std::vector<std::string>& tables = {}) {
  const Folder folder;
  const std::string file =
      input.ends_with(".inp") ? input : folder.write("in.yaml", "problem: fem\n" + input).string();
  const Finished alone = run_sheaf(folder, fmt::format("run {} --json --output out1", file));
  ASSERT_EQ(alone.status, 0) << alone.err;
  const Finished shared = run_on_ranks(3, folder, fmt::format("run {} --json --output out3", file));
  ASSERT_EQ(shared.status, 0) << shared.err;
  EXPECT_EQ(shared.json()["notes"], alone.json()["notes"]);
  const json first = alone.results();
  const json second = shared.results();
  for (const char* key :
       {"frequencies", "buckling_factors", "participation_factors", "mass", "peaks", "probes",
        "reactions", "reaction_moments", "total_load", "strain_energy", "kinetic_energy",
        "discretization_error", "load_cases", "load_steps", "heat"}) {
    ASSERT_EQ(first.contains(key), second.contains(key)) << key;
    if (first.contains(key)) expect_close(first[key], second[key], key);
  }
  for (const std::string& table : tables) {
    const auto numbers = [&](const char* out) {
      json all = json::array();
      std::string text = read_file(folder / out / table);
      std::ranges::replace(text, ',', '\n');
      std::istringstream cells(text);
      for (std::string cell; std::getline(cells, cell);)
        all.push_back(std::strtod(cell.c_str(), nullptr));
      return all;
    };
    expect_close(numbers("out1"), numbers("out3"), table);
  }
}

const std::string block = R"(mesh: {box: {size: [4, 1, 0.7], cells: [8, 3, 2], element: wedge15}}
physics: elasticity
materials: [{youngs_modulus: "1000 + 50 * y", poisson_ratio: 0.3, density: 2}]
probes: {tip: [4, 1, 0.7], inside: [1.3, 0.4, 0.2]}
)";
const std::string loaded = R"(springs: [{from: [1, 0, 0], to: [3.5, 1, 0.7], stiffness: 30}]
boundary:
  - {group: xmin, displacement: 0}
  - {group: xmax, rigid: true, force: [-1, 0.1, 0], moment: [0.1, 0, 0], mass: 1, spring: 0.5}
)";

TEST(FemRanks, ModesOfAFreeBodyAndOfAJoinedOne) {
  SHEAF_NEEDS_MPI();
  for (const char* method : {"lanczos", "lobpcg"})
    expect_same_answers(
        block + loaded +
        fmt::format("analysis: {{type: modes, count: 4, eigen_method: {}}}", method));
  const Folder folder;
  folder.write("in.yaml", "problem: fem\n" + block + "analysis: {type: modes, count: 8}");
  expect_close(run_sheaf(folder, "run in.yaml --json").results()["frequencies"],
               run_on_ranks(2, folder, "run in.yaml --json").results()["frequencies"], "free");
}

TEST(FemRanks, BucklingAndResponses) {
  SHEAF_NEEDS_MPI();
  expect_same_answers(block + loaded +
                      "gravity: [0, 0, -0.01]\nanalysis: {type: buckling, count: 2}");
  expect_same_answers(
      block + loaded +
          "analysis: {type: harmonic, frequencies: [0.05, 0.2], damping: {ratio: 0.05}}",
      {"response.csv"});
  for (const char* method : {"hht", "modes"})
    expect_same_answers(
        block + loaded +
            fmt::format("time: {{end: 2, step: 0.25}}\nanalysis: {{type: dynamic, method: {}}}",
                        method),
        {"probes.csv"});
}

TEST(FemRanks, DashpotsAndSupportsThatMove) {
  SHEAF_NEEDS_MPI();
  const std::string shaken =
      block + R"(dashpots: [{from: [1, 0, 0], to: [3.5, 1, 0.7], coefficient: 30}]
boundary: [{group: xmin, displacement: [0, "t * (1 - t) * z", 0]}]
)";
  expect_same_answers(shaken + "analysis: {type: harmonic, frequencies: [0.2], harmonics: 3}",
                      {"probes.csv"});
  for (const char* method : {"hht", "modes"})
    expect_same_answers(
        shaken +
            fmt::format("time: {{end: 1, step: 0.25}}\nanalysis: {{type: dynamic, method: {}}}",
                        method),
        {"probes.csv"});
}

TEST(FemNonlinearOnRanks, TurnsARigidGroup) {
  SHEAF_NEEDS_MPI();
  expect_same_answers(block + R"(large_deflection: true
increments: {first: 0.5}
boundary: [{group: xmin, displacement: 0}, {group: xmax, rigid: true, force: [0, 2, 2]}]
)");
}

TEST(FemRanks, HeatThenLoadCasesOnPeriodicSides) {
  SHEAF_NEEDS_MPI();
  expect_same_answers(R"(mesh: {box: {size: [2, 1], cells: [9, 7], element: quad4}}
physics: plane_strain
formulation: enhanced
periodic: [x]
materials: [{youngs_modulus: 10, poisson_ratio: 0.3, thermal_expansion: 0.01, conductivity: 2, density: 1, specific_heat: 1}]
heat: {source: "x", boundary: [{group: ymin, value: 0}], time: {end: 1, step: 0.5}}
boundary: [{group: ymin, displacement: 0}]
load_cases: [{name: a, gravity: [1, 0]}, {name: b, boundary: [{group: ymax, pressure: "x"}]}]
lines: {across: {from: [-1, 0.2], to: [2, 0.9], points: 9}}
)",
                      {"lines.csv"});
}

TEST(FemRanks, ADeckPrintsTheSame) {
  SHEAF_NEEDS_MPI();
  expect_same_answers(SHEAF_SOURCE_DIR "/inputs/fem/strip.inp",
                      {"displacements.csv", "forces.csv", "stresses.csv"});
}

TEST(FemNonlinearOnRanks, GivesTheSameAnswers) {
  SHEAF_NEEDS_MPI();
  expect_same_answers(R"(mesh: {box: {size: [4, 1, 0.7], cells: [6, 3, 2], element: hex8}}
physics: elasticity
formulation: enhanced
large_deflection: true
materials: [{youngs_modulus: 1000, poisson_ratio: 0.3, yield_stress: 10, plastic_modulus: 200}]
boundary: [{group: xmin, displacement: 0}, {group: ymax, pressure: 0.5}]
load_steps: [{name: bent}, {name: eased, factor: 0.2}]
probes: {tip: [4, 1, 0.7]}
solver: {method: cg}
)");
  expect_same_answers(R"(mesh: {box: {size: [1, 1], cells: [6, 5], element: tri6}}
physics: heat
materials: [{conductivity: 1 + T / 100, density: 10, specific_heat: {table: [[0, 1], [900, 3]]}}]
boundary: [{group: xmin, value: 900}, {group: ymax, radiation: {emissivity: 0.5, ambient: 300}}]
time: {end: 1, step: 0.25, initial: 900, tolerance: 1e-3}
probes: {corner: [1, 1]}
)",
                      {"probes.csv"});
}

}  // namespace
}  // namespace sheaf::test
