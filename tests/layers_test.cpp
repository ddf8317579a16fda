// Each layer includes only those below it.

#include <regex>
#include <sstream>

#include <gtest/gtest.h>

#include "support/files.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;
const fs::path root = SHEAF_SOURCE_DIR;

std::vector<std::string> includes_of(const fs::path& file) {
  std::vector<std::string> names;
  std::istringstream lines(read_file(file));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#include "))
      names.push_back(line.substr(10, line.find_last_of("\">") - 10));
  }
  return names;
}

std::vector<fs::path> sources_in(const std::string& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(root / folder)) {
    if (entry.path().extension() == ".hpp" || entry.path().extension() == ".cpp")
      files.push_back(entry);
  }
  EXPECT_FALSE(files.empty()) << folder;
  return files;
}

void expect_no_include(const std::string& folder, const std::string& pattern) {
  const std::regex forbidden(pattern);
  for (const fs::path& file : sources_in(folder)) {
    for (const std::string& name : includes_of(file)) {
      EXPECT_FALSE(std::regex_search(name, forbidden)) << file << " includes " << name;
    }
  }
}

bool reaches_kokkos(const fs::path& file) {
  for (const std::string& name : includes_of(file)) {
    if (name.starts_with("Kokkos")) return true;
    if (name.starts_with("sheaf/solvers/") || name.starts_with("sheaf/kernels/")) {
      if (reaches_kokkos(root / name.substr(6))) return true;
    }
  }
  return false;
}

const std::string drivers =
    "^(sheaf/formats|input|report|run|problems|scale|assist|yaml-cpp|fmt|nlohmann|CLI)/"
    "|^iostream|\\.\\./";

TEST(Layers, KernelsKnowNoSolverOrDriver) {
  expect_no_include("kernels", drivers + "|^sheaf/solvers/");
}

TEST(Layers, SolversKnowNoDriverOrFile) {
  expect_no_include("solvers", drivers + "|^f(stream|ilesystem)");
}

TEST(Layers, FormatsInputAndReportKnowNoRun) {
  for (const char* folder : {"drivers/formats", "drivers/input", "drivers/report"})
    expect_no_include(folder, "^(run|problems|scale)/");
  expect_no_include("drivers/formats", "^(input|report|yaml-cpp)/");
  for (const char* folder : {"drivers/input", "drivers/report"})
    expect_no_include(folder,
                      "^sheaf/(kernels|solvers)/(?!sphere/detail/(angles|longitudes)|data_error)");
}

TEST(Layers, ProblemsUseOnlyWhatACallerCan) { expect_no_include("drivers/problems", "detail/"); }

TEST(Layers, NoDriverIncludesKokkos) {
  for (const fs::path& file : sources_in("drivers")) {
    EXPECT_FALSE(reaches_kokkos(file)) << file;
  }
}

TEST(Layers, OnlyTheSeamNamesCudasCompiler) {
  const std::regex seam("kernels/detail/(device|lanes|pack|unfused)\\.hpp$");
  for (const char* folder : {"kernels", "solvers"}) {
    for (const fs::path& file : sources_in(folder)) {
      EXPECT_EQ(read_file(file).find("__CUDA") != std::string::npos,
                std::regex_search(file.string(), seam))
          << file;
      // That one says why it must.
      EXPECT_EQ(read_file(file).find("Impl::") != std::string::npos,
                file.filename() == "device_start.cpp")
          << file;
    }
  }
}

TEST(Layers, InstalledHeadersNeedNoPrivateOnes) {
  for (const char* folder : {"kernels", "solvers", "drivers/formats"}) {
    for (const fs::path& file : sources_in(folder)) {
      if (file.extension() != ".hpp" || file.parent_path().filename() == "detail") continue;
      for (const std::string& name : includes_of(file)) {
        EXPECT_EQ(name.find("detail/"), std::string::npos) << file;
      }
    }
  }
}

TEST(Layers, HeadersHaveKernelLambdasOnlyInStaticFunctions) {  // see docs/architecture.md
  for (const char* folder : {"kernels", "solvers"}) {
    for (const fs::path& file : sources_in(folder)) {
      std::istringstream lines(file.extension() == ".hpp" ? read_file(file) : "");
      std::string opening;
      for (std::string line; std::getline(lines, line);) {
        if (!line.empty() && line[0] != ' ') opening = line;
        EXPECT_TRUE(line.find("KOKKOS_LAMBDA") == std::string::npos ||
                    opening.starts_with("static "))
            << file << ": " << opening;
      }
    }
  }
}

TEST(Layers, KokkosCodeHasNoDesignatedInitialisers) {  // see kernels/detail/space.hpp
  for (const char* folder : {"kernels", "solvers"}) {
    for (const fs::path& file : sources_in(folder)) {
      EXPECT_EQ(read_file(file).find("{."), std::string::npos) << file;
    }
  }
}

}  // namespace
}  // namespace sheaf::test
