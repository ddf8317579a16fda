// Parameter files that SaTScan 10.3.2 has run, against every digit that it wrote.

#include <cstdlib>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/satscan/detail/dbase.hpp"
#include "support/scan_runs.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Row = std::map<std::string, std::string>;

/// One of SaTScan's tables, by the names in its header. It leaves out a table that has no rows.
std::vector<Row> read_rows(const std::string& file) {
  std::vector<Row> rows;
  std::vector<std::string> names;
  std::istringstream lines(fs::exists(file) ? read_file(file) : "");
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
    if (names.empty()) {
      names = fields;
      continue;
    }
    EXPECT_EQ(fields.size(), names.size()) << line;
    Row& row = rows.emplace_back();
    for (std::size_t i = 0; i < fields.size(); ++i) row[names.at(i)] = fields[i];
  }
  return rows;
}

void expect_digits(double found, const Row& row, const std::string& column) {
  const std::string& wanted = row.at(column);
  const std::size_t point = wanted.find('.');
  const std::size_t end = std::min(wanted.find_first_of("eE"), wanted.size());
  double unit = point == std::string::npos ? 1e-6 : std::pow(0.1, end - point - 1);
  if (end < wanted.size())
    unit = (point == std::string::npos ? 1 : unit) * std::stod("1" + wanted.substr(end));
  EXPECT_NEAR(found, std::stod(wanted), 0.5001 * unit) << column;
}

/// A date or a generic time, as SaTScan writes it.
std::string time_text(const Json& time) {
  if (time.is_number()) return time.dump();
  const std::string date = time;
  return fmt::format("{}/{}/{}", date.substr(0, 4), std::stoi(date.substr(5, 2)),
                     std::stoi(date.substr(8)));
}

void expect_cluster(const Json& cluster, const Row& row) {
  EXPECT_EQ(cluster["members"][0], row.at("LOC_ID"));
  EXPECT_EQ(cluster["members"].size(), std::stoul(row.at("NUMBER_LOC")));
  for (const auto& [key, column] : {std::pair{"x", "X"},
                                    {"y", "Y"},
                                    {"z", "Z1"},
                                    {"latitude", "LATITUDE"},
                                    {"longitude", "LONGITUDE"}}) {
    if (row.contains(column)) expect_digits(cluster.at(key), row, column);
  }
  expect_digits(cluster["radius"].get<double>() / (row.contains("X") ? 1 : 1000), row, "RADIUS");
  if (cluster.contains("start")) {
    EXPECT_EQ(time_text(cluster["start"]), row.at("START_DATE"));
    EXPECT_EQ(time_text(cluster["end"]), row.at("END_DATE"));
  }
  expect_digits(cluster["observed"], row, "OBSERVED");
  expect_digits(cluster["expected"], row, "EXPECTED");
  if (row.contains("REL_RISK") && !cluster["relative_risk"].is_null())
    expect_digits(cluster["relative_risk"], row, "REL_RISK");
  expect_digits(cluster["llr"], row, row.contains("LLR") ? "LLR" : "TEST_STAT");
  expect_digits(cluster["p_value"], row, "P_VALUE");
}

/// Each field of a table, to the digits that SaTScan wrote.
void expect_same_rows(const std::vector<Row>& found, const std::vector<Row>& wanted) {
  ASSERT_EQ(found.size(), wanted.size());
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    ASSERT_EQ(found[k].size(), wanted[k].size());
    for (const auto& [name, text] : wanted[k]) {
      const std::string& own = found[k].at(name);
      if (own == text) continue;
      ASSERT_TRUE(formats::detail::to_real(own) && formats::detail::to_real(text))
          << name << ": " << own << ", not " << text;
      // A last digit may round the other way, and SaTScan's trends converge only so far.
      const bool fitted = name.ends_with("_ITRCPT") || name.ends_with("_LINEAR");
      const auto decimals =
          static_cast<double>(text.size() - std::min(text.find('.'), text.size() - 1) - 1);
      ASSERT_GT(decimals, 0) << name << ": " << own << ", not " << text;
      ASSERT_NEAR(std::stod(own), std::stod(text), fitted ? 1e-7 : 1.001 * std::pow(0.1, decimals))
          << name << " in row " << k;
    }
  }
}

std::vector<Row> read_dbase_rows(const fs::path& file) {
  const std::string bytes = read_file(file);
  std::vector<Row> rows;
  formats::detail::read_dbase(file, {},
                              [&](std::int64_t /*line*/, std::span<const std::string_view> fields) {
                                Row& row = rows.emplace_back();
                                for (std::size_t k = 0; k < fields.size(); ++k)
                                  row[bytes.substr(32 * (k + 1), 11).c_str()] = fields[k];
                              });
  return rows;
}

/// The fields of a report's clusters, by their labels.
std::vector<Row> read_report(const fs::path& file) {
  std::vector<Row> clusters;
  std::istringstream lines(read_file(file));
  std::string* value = nullptr;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("Location IDs included") < 5) clusters.emplace_back();
    if (clusters.empty()) continue;
    if (line.starts_with("____") || line.starts_with("NOTE")) break;
    const std::string text(formats::detail::trimmed(line));
    if (line.starts_with("      ") && value != nullptr) *value += " " + text;
    const std::size_t colon = text.find(": ");
    if (colon == std::string::npos) continue;
    const std::size_t start = text.find_first_not_of("0123456789.");
    value = &clusters.back()[text.substr(start, text.find_last_not_of('.', colon - 1) + 1 - start)];
    *value = text.substr(colon + 2);
  }
  return clusters;
}

/// Ours may have fields that an earlier SaTScan lacked, and more digits of a p-value.
void expect_same_report(const fs::path& found_file, const fs::path& wanted_file) {
  const std::vector<Row> found = read_report(found_file);
  const std::vector<Row> wanted = read_report(wanted_file);
  ASSERT_EQ(found.size(), wanted.size());
  ASSERT_FALSE(wanted.empty());
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    for (const auto& [label, text] : wanted[k]) {
      if (label == "P-value" && text[0] == '<') {
        EXPECT_EQ(found[k].at(label), text);
      } else if (label == "P-value") {
        expect_digits(std::stod(found[k].at(label)), wanted[k], label);
      } else if (!(label.starts_with("Coordinates") && text.find(" km") == std::string::npos)) {
        EXPECT_EQ(found[k].contains(label) ? found[k].at(label) : "nothing", text)
            << label << " of cluster " << k + 1;
      }
    }
  }
}

class ScanSatscan : public ScanRuns, public OnEachSpace {
 protected:
  /// SaTScan's tables have names that start with `results`.
  void expect_agreement(const fs::path& parameters, const std::string& results) {
    SCOPED_TRACE(parameters);
    const Finished done =
        run_sheaf(folder, fmt::format("run '{}' --json --output out --threads 1 --space {}",
                                      parameters.string(), to_string(GetParam())));
    ASSERT_EQ(done.status, 0) << done.err;
    const Json found = done.results()["clusters"];
    ASSERT_TRUE(fs::exists(results + ".col.txt"));
    const std::vector<Row> wanted = read_rows(results + ".col.txt");
    ASSERT_EQ(found.size(), wanted.size());
    std::map<std::string, std::vector<std::string>> members;
    for (const Row& row : read_rows(results + ".gis.txt"))
      members[row.at("CLUSTER")].push_back(row.at("LOC_ID"));
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      SCOPED_TRACE(found[k].dump());
      expect_cluster(found[k], wanted[k]);
      if (members.empty()) continue;
      EXPECT_THAT(found[k]["members"].get<std::vector<std::string>>(),
                  testing::UnorderedElementsAreArray(members[wanted[k].at("CLUSTER")]));
    }
    if (wanted.empty()) return;  // SaTScan then draws no replicates
    std::vector<double> maxima;
    for (const Row& row : read_rows(results + ".llr.txt"))
      maxima.push_back(std::stod(row.begin()->second));
    EXPECT_THAT(numbers("null_maxima.csv", "llr"),
                testing::Pointwise(testing::DoubleNear(5.001e-7), maxima));
  }

  /// Copies, since a parameter file's results would go over the reference.
  void copy_here(const std::string& name) {
    for (const fs::path& file : fs::directory_iterator(reference_file("scan/" + name))) {
      if (fs::is_regular_file(file)) folder.write(file.filename(), read_file(file));
    }
  }

  void run_as_satscan(const std::string& parameters) {
    const Finished done =
        run_sheaf(folder, parameters + " --threads 1 --space " + to_string(GetParam()));
    ASSERT_EQ(done.status, 0) << done.err;
  }

  /// Returns how many there are.
  int expect_each_to_agree(const fs::path& studies) {
    int count = 0;
    for (const fs::path& study : fs::directory_iterator(studies)) {
      expect_agreement(study / "a.prm", study / "res");
      ++count;
    }
    return count;
  }
};

INSTANTIATE_TEST_SUITE_P(Spaces, ScanSatscan, testing::ValuesIn(built_spaces()),
                         [](const auto& space) { return to_string(space.param); });

TEST_P(ScanSatscan, GeneratedStudies) {
  SHEAF_NEEDS_REFERENCE_DATA();
  const std::string unpack =
      fmt::format("tar -xzf '{}' -C '{}'", reference_file("scan/generated_runs.tar.gz").string(),
                  (folder / "").string());
  ASSERT_EQ(std::system(unpack.c_str()), 0);
  EXPECT_EQ(expect_each_to_agree(folder / "generated_runs"), 200);
}

TEST_P(ScanSatscan, SmallStudiesOfOneRuleEach) {
  SHEAF_NEEDS_REFERENCE_DATA();
  EXPECT_EQ(expect_each_to_agree(reference_file("scan/differences")), 7);
}

TEST_P(ScanSatscan, EachFeatureWritesSatscansTables) {
  SHEAF_NEEDS_REFERENCE_DATA();
  const fs::path wanted = reference_file("scan/satscan_10.3.2");
  copy_here("satscan_10.3.2");
  int count = 0;
  for (const fs::path& file : fs::directory_iterator(wanted)) {
    if (file.extension() != ".prm") continue;
    const std::string name = file.stem();
    SCOPED_TRACE(name);
    run_as_satscan(file.filename());
    ASSERT_EQ(read_file(folder / (name + ".txt.before-sheaf")),
              read_file(wanted / (name + ".txt")));
    for (const char* ending : {".col.txt", ".gis.txt", ".rr.txt", ".sci.txt", ".llr.txt"}) {
      SCOPED_TRACE(ending);
      const std::string table = name + ending;
      ASSERT_EQ(fs::exists(folder / (table + ".before-sheaf")), fs::exists(wanted / table));
      expect_same_rows(read_rows(folder / table), read_rows(wanted / table));
    }
    // The others lay a cluster out in their own ways.
    if (!formats::detail::among(name, {"isotonic", "iterative"}) && !name.starts_with("multi"))
      expect_same_report(folder / (name + ".txt"), wanted / (name + ".txt"));
    ++count;
  }
  EXPECT_EQ(count, 36);

  for (const char* ending : {"col", "gis", "rr", "sci", "llr"}) {
    const std::string table = fmt::format("permutation_prospective.{}.dbf", ending);
    SCOPED_TRACE(table);
    expect_same_rows(read_dbase_rows(folder / table), read_dbase_rows(wanted / table));
  }
  // The points are SaTScan's to rounding, and the circles have other corners.
  const auto box = [](const fs::path& file) {
    std::array<double, 4> sides{};
    read_file(file).copy(reinterpret_cast<char*>(sides.data()), sizeof(sides), 36);
    return sides;
  };
  for (const auto& [stem, degrees] :
       {std::pair{"permutation_prospective.gis", 1e-9}, {"permutation_prospective.col", 2e-3}}) {
    const std::string shapes = stem + std::string(".shp");
    const std::string index = stem + std::string(".shx");
    EXPECT_THAT(box(folder / shapes),
                testing::Pointwise(testing::DoubleNear(degrees), box(wanted / shapes)));
    EXPECT_EQ(read_file(folder / index).substr(0, 36), read_file(wanted / index).substr(0, 36));
  }
}

TEST_P(ScanSatscan, PublishedEllipses) {
  SHEAF_NEEDS_REFERENCE_DATA();
  for (const auto& [name, penalty] : {std::pair{"none", 0.0}, {"medium", 0.5}, {"strong", 1.0}}) {
    SCOPED_TRACE(name);
    clusters(fmt::format("model: poisson\ndata: {{cases: '{0}.cas', population: '{0}.pop', "
                         "coordinates: '{0}.geo', "
                         "coordinate_system: cartesian}}\nperiod: {{from: 2000, to: "
                         "2000}}\noutput: {{satscan: {{file: r.txt}}}}\n"
                         "window: {{max_population_fraction: 0.1, shape: ellipse, "
                         "non_compactness_penalty: {1}}}",
                         reference_file("scan/ny").string(), penalty),
             "--output out --space " + to_string(GetParam()));
    expect_same_report(
        folder / "out/r.txt",
        reference_file(fmt::format("scan/published/smerc_elliptic/"
                                   "scan_test_ny_poisson_elliptical_ubpop_10percent_penalty_{}.txt",
                                   name)));
  }
}

TEST_P(ScanSatscan, PublishedGiniClusters) {
  SHEAF_NEEDS_REFERENCE_DATA();
  copy_here("published/satscanMapper_gini");
  std::string parameters = read_file(folder / "stateLung.prm");
  for (std::size_t at = 0; (at = parameters.find("%EXTDATA%/")) != std::string::npos;)
    parameters.erase(at, 10);
  folder.write("stateLung.prm", parameters);
  // The package that holds the run has since put a header on this file.
  const std::string places = read_file(folder / "stateLung.geo");
  folder.write("stateLung.geo", places.substr(places.find('\n') + 1));
  run_as_satscan("stateLung.prm");
  expect_same_report(folder / "stateLung_output.txt", folder / "stateLung_output.txt.before-sheaf");
  expect_same_rows(read_dbase_rows(folder / "stateLung_output.llr.dbf"),
                   read_dbase_rows(folder / "stateLung_output.llr.dbf.before-sheaf"));
}

}  // namespace
}  // namespace sheaf::test
