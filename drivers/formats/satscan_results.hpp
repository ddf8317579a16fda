#pragma once

// A scan's results in the files that scripts written for SaTScan read. Link sheaf::io for this.

#include <set>

#include "sheaf/formats/scan_files.hpp"

namespace sheaf::formats {

/// By their endings: .col, .gis, .rr, .sci and .llr.
enum class SatscanTable { clusters, members, risks, cases, maxima };

struct SatscanOutput {
  std::set<SatscanTable> text;
  std::set<SatscanTable> dbase;
  bool shapefile = false;  ///< Of the clusters and, if they are in `dbase`, of the members.
  bool headers = true;     ///< In the text tables.
  bool gumbel = false;     ///< Adds a column of Gumbel p-values.
  /// How finely the dates of a purely temporal cluster are written.
  ScanDuration::Unit precision = ScanDuration::Unit::day;
  bool rank = false;  ///< The report gives each cluster's rank among the replicates.

  /// Whether the scan needs ScanListing::by_location.
  [[nodiscard]] bool needs_locations() const;
};

struct ResultFile {
  std::string name;
  std::string content;
};

/// The tables and, last, the report, which is called `name`. Throws std::invalid_argument for the
/// result of another study, or for one that lacks the tallies of its locations.
[[nodiscard]] std::vector<ResultFile> satscan_results(const std::string& name,
                                                      const ScanInput& input,
                                                      const ScanOptions& options,
                                                      const ScanResult& result,
                                                      const SatscanOutput& output);

/// Renames the files of these names in `folder`, except those that an earlier run listed
/// as its own, and that have not changed since. Returns a note if there were any. Both functions
/// throw std::system_error.
Notes move_others_aside(const std::filesystem::path& folder, const std::vector<ResultFile>& files);

/// Does that, and writes them and a hidden list of them. Each appears whole.
Notes write_satscan_results(const std::filesystem::path& folder,
                            const std::vector<ResultFile>& files);

}  // namespace sheaf::formats
