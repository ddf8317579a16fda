// What a profiler sees of small runs of every problem.

#include <map>
#include <regex>
#include <set>

#include <gmock/gmock.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

/// An unlabelled kernel is named after its type, which is in `detail` or has brackets.
bool is_ours(const std::string& label) {
  static const std::regex form(R"(sheaf(::\w+)+)");
  return label.size() < 100 && std::regex_match(label, form) &&
         label.find("::detail::") == std::string::npos;
}

/// KokkosKernels' graph algorithms name their Views and kernels freely.
bool is_a_librarys(const std::string& label, const std::string& regions) {
  if (label.starts_with("Kokkos")) return true;
  return !label.empty() && label.find("sheaf::") == std::string::npos &&
         (regions.find("sheaf::Multigrid::setup") != std::string::npos ||
          regions.find("sheaf::linear::plan") != std::string::npos);
}

TEST(Labels, KernelsViewsAndPhasesAreNamed) {
  const std::map<std::string, std::vector<std::string>> phases{
      {"linear/band.yaml", {"linear::store", "BandCholesky::factor"}},
      {"linear/springs.yaml --set solver.method=gmres", {"linear::plan", "Krylov::solve"}},
      {"linear/convection.yaml", {"SparseFactor::factor", "SparseFactor::solve"}},
      {"linear/drum.yaml --set eigenvalues.method=lobpcg", {"Lobpcg::solve"}},
      {"linear/stencil.yaml --set matrix.generate.stencil.grid=[20,20]",
       {"IncompleteCholesky::setup", "Cg::solve"}},
      {"fem/le1.yaml --set solver.method=cg",
       {"Fem::mesh", "Fem::assemble", "Fem::loads", "Fem::constrain", "Multigrid::setup",
        "Cg::solve", "Fem::results"}},
      {"fem/cooling.yaml --set time.end=4", {"Fem::assemble"}},
      {"gp/tides.yaml --set train=false",
       {"Gp::factor", "Gp::gradient", "Gp::predict", "Gp::sample"}},
      {"spherical_kde/poles.yaml --set significance.replicates=9",
       {"Kde::index", "Kde::estimate", "Kde::significance"}},
      {"spherical_kde/smooth.yaml", {"Kde::cross_validate"}},
      {"scan/districts.yaml", {"Scan::neighbours", "Scan::data", "Scan::draw", "Scan::replicates"}},
      {"scan/outbreak.yaml", {"Scan::replicates"}},
      {"tracks/vans.yaml", {"Tracks::search"}},
      {"tracks/zones.yaml", {"Tracks::follow"}},
      {"tracks/couriers.yaml", {"Tracks::stops", "Tracks::encounters", "Tracks::measure"}}};
  const Folder folder;
  for (const auto& [input, expected] : phases) {
    const Finished run = Program(folder,
                                 "run '" SHEAF_SOURCE_DIR "/inputs/'" + input +
                                     " --space openmp --quiet --output out",
                                 "export KOKKOS_TOOLS_LIBS='" SHEAF_LABEL_TOOL "';")
                             .wait();
    ASSERT_EQ(run.status, 0) << input << run.err;
    std::map<std::string, std::set<std::string>> ours;
    std::istringstream lines(run.err);
    for (std::string kind, regions, label; std::getline(lines, kind, '\t') &&
                                           std::getline(lines, regions, '\t') &&
                                           std::getline(lines, label);) {
      if (is_ours(label)) {
        ours[kind].insert(label);
      } else {
        EXPECT_TRUE(is_a_librarys(label, regions)) << input << ": " << kind << " " << label;
      }
    }
    EXPECT_FALSE(ours["kernel"].empty()) << input;
    EXPECT_FALSE(ours["view"].empty()) << input;
    for (const std::string& phase : expected)
      EXPECT_THAT(ours["region"], testing::Contains("sheaf::" + phase)) << input;
  }
}

}  // namespace
}  // namespace sheaf::test
