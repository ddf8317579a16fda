#pragma once

// What the writers of a scan's results share.

#include "sheaf/formats/satscan_results.hpp"

namespace sheaf::formats::detail {

/// Throws std::invalid_argument.
void require_same_study(const ScanInput& input, const ScanResult& result);

/// All that SaTScan's files tell of.
struct SatscanRun {
  const ScanInput& input;
  const ScanOptions& options;
  const ScanResult& result;
  const SatscanOutput& output;

  /// SaTScan's tables have none for neighbours, or for a network that needs none.
  [[nodiscard]] bool shows_coordinates() const;
  /// Whether SaTScan calls the score a test statistic, even before any penalty.
  [[nodiscard]] bool has_no_llr() const;
  [[nodiscard]] bool has_relative_risk() const;
  [[nodiscard]] bool has_population() const;
  /// With those that are left out, so that the columns are the same from day to day.
  [[nodiscard]] bool has_several_sets() const {
    return result.totals.size() + input.empty_sets.size() > 1;
  }
  /// In kilometres, on the Earth.
  [[nodiscard]] double length(double given) const {
    return input.data.geographic ? given / 1000 : given;
  }
  [[nodiscard]] std::string date(std::int64_t time,
                                 ScanDuration::Unit precision = ScanDuration::Unit::day) const;
  [[nodiscard]] std::array<std::string, 2> dates(const ScanCluster& cluster) const;
};

/// With so many decimals or, below 1, so many digits.
std::string satscan_number(double value, int digits);

/// The tables and shapefiles, whose names start with `stem`.
std::vector<ResultFile> satscan_tables(const SatscanRun& run, const std::string& stem);
/// Those of one table, if it has any.
void add_satscan_shapes(const SatscanRun& run, SatscanTable table, const std::string& stem,
                        std::vector<ResultFile>& files);
std::string satscan_report(const SatscanRun& run);

}  // namespace sheaf::formats::detail
