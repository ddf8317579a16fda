#pragma once

#include <cmath>
#include <sstream>

#include <fmt/format.h>

#include "support/program.hpp"

namespace sheaf::test {

/// Whether two lines of a density's table agree: the last two columns to rounding, the rest
/// exactly.
inline bool same_density_row(std::string a, std::string b) {
  for (int column = 0; column < 2 && a != b; ++column) {
    const double x = std::stod(a.substr(a.rfind(',') + 1));
    if (!(std::abs(x - std::stod(b.substr(b.rfind(',') + 1))) <= 1e-12)) return false;
    a.resize(a.rfind(','));
    b.resize(b.rfind(','));
  }
  return a == b;
}

/// Two output folders hold the same results, files and figures. Only long sums may round apart.
inline void expect_same_results(const std::filesystem::path& a, const std::filesystem::path& b) {
  const auto first = nlohmann::json::parse(read_file(a / "summary.json"));
  const auto second = nlohmann::json::parse(read_file(b / "summary.json"));
  const nlohmann::json results = first["results"].flatten();
  const nlohmann::json others = second["results"].flatten();
  ASSERT_EQ(results.size(), others.size());
  for (const auto& [key, value] : results.items()) {
    if (key.ends_with("distance_sum") || key.ends_with("null_mean") || key.ends_with("null_std")) {
      EXPECT_NEAR(others.at(key), value, 1e-12 * value.get<double>()) << key;
    } else if (key != "/memory_bytes") {
      EXPECT_EQ(others.at(key), value) << key;
    }
  }
  EXPECT_EQ(first["input"]["checksums"], second["input"]["checksums"]);
  ASSERT_EQ(first["files"], second["files"]);
  for (const std::string name : first["files"]) {
    if (name == "density.csv" || name == "modes.csv") {
      std::istringstream rows(read_file(a / name));
      std::istringstream other_rows(read_file(b / name));
      for (std::string row, other; std::getline(rows, row) && std::getline(other_rows, other);)
        ASSERT_TRUE(same_density_row(row, other)) << row << "\n" << other;
      EXPECT_EQ(other_rows.peek(), EOF);
      EXPECT_TRUE(rows.eof());
    } else if (name != "density.nc") {
      EXPECT_TRUE(read_file(a / name) == read_file(b / name)) << name;
    }
  }
  const auto figures = [](const std::string& page) {
    const std::size_t start = page.find("<figure");
    return page.substr(start, page.rfind("</figure>") - start);
  };
  EXPECT_TRUE(figures(read_file(a / "report.html")) == figures(read_file(b / "report.html")));
}

/// Runs on one rank and on each count of ranks, into out1, out2 and so on. Returns the first
/// summary.
inline nlohmann::json expect_same_on_ranks(const Folder& folder, const std::string& arguments,
                                           const std::vector<int>& counts = {2, 3}) {
  const auto summary_on = [&](int ranks) {
    const Finished run =
        run_on_ranks(ranks, folder, fmt::format("run {} --json --output out{}", arguments, ranks));
    EXPECT_EQ(run.status, 0) << run.err;
    return run.json();
  };
  nlohmann::json alone = summary_on(1);
  for (const int ranks : counts) {
    SCOPED_TRACE(fmt::format("{} on {} ranks", arguments, ranks));
    const nlohmann::json shared = summary_on(ranks);
    EXPECT_EQ(shared["execution"]["ranks"], ranks);
    EXPECT_EQ(shared["notes"], alone["notes"]);
    expect_same_results(folder / "out1", folder / fmt::format("out{}", ranks));
  }
  return alone;
}

}  // namespace sheaf::test
