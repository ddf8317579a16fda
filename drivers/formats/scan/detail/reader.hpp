#pragma once

#include <unordered_map>

#include "sheaf/formats/scan/detail/calendar.hpp"

namespace sheaf::formats::detail {

inline SatscanLayout layout_of(const SatscanLayouts& layouts, const std::string& role) {
  const auto found = layouts.find(role);
  return found == layouts.end() ? SatscanLayout{} : found->second;
}

/// Builds a scan's input from SaTScan's files, or from one table.
class ScanReader {
 public:
  explicit ScanReader(const ScanReadOptions& options);

  ScanInput read_files(const SatscanFiles& files) &&;
  ScanInput read_table(const TableSource& source, const ColumnNames& names) &&;

 private:
  using Columns = std::span<const TableColumn>;
  using Fields = std::span<const std::string_view>;
  using Part = ScanDataError::Part;

  // reader.cpp
  ScanInput finish();
  ScanInput::Origin& origin(Part part);
  void keep_origin(Part part, const JoinedTable& table);
  void add(Part part, std::int64_t row, const ScanCount& count);
  void add_location(std::int64_t row, std::string_view id, const ScanPoint& point);
  int stratum(Columns covariates, std::int64_t row);
  void take_period_from(const JoinedTable& table, const TableColumn& dates);
  [[nodiscard]] DateOrder order_of(std::string_view date) const;
  [[nodiscard]] bool has_values() const;
  /// Whether it can do without coordinates.
  [[nodiscard]] bool needs_no_places() const;
  [[nodiscard]] std::string list_of_locations() const;
  /// Whether a point is to be left out, since it is outside the region.
  bool skips(const ScanPoint& point);
  /// Sets the count's time. Returns false if the row is to be left out.
  bool date(Part part, const JoinedTable& table, const TableColumn* dates, std::int64_t row,
            ScanCount& count);

  // read_satscan.cpp
  JoinedTable load_file(const std::optional<InputFile>& file, const std::string& key, Part part,
                        int least_fields);
  void read_coordinates_file();
  [[nodiscard]] bool is_dated(const JoinedTable& file, std::optional<std::size_t> further) const;
  void settle_short_dates(Part part, const JoinedTable& file, const TableColumn& dates);
  void read_counts(Part part, const JoinedTable& file, bool dated);
  void read_outcome(const JoinedTable& file, std::size_t field, std::int64_t row,
                    ScanCount& count) const;
  void read_with_population(const JoinedTable& cases, const SatscanSet& files);
  void read_set(const SatscanSet& files);
  void leave_out_set(const InputFile& cases);

  // read_paths.cpp
  /// take(fields) returns whether the row made an item.
  void read_ragged(Part part, const InputFile& file, const std::function<bool(Fields)>& take);
  int location_named(std::string_view id);
  void read_paths();
  void read_known_risks();

  // read_table.cpp
  struct Roles;
  Roles ask_for_columns(const ColumnNames& names, std::vector<ColumnRequest>& requests) const;
  void add_rows(const JoinedTable& table, const Roles& roles);
  void note_labels(const std::string& what, const TableColumn& labels, Columns counts);

  const ScanReadOptions& options_;
  const SatscanFiles* files_ = nullptr;  ///< Null for a table.
  bool temporal_;
  bool timed_;  ///< There is a period, so dates matter.
  DateOrder order_;
  DateOrder short_order_;  ///< Of dates such as 20/1/2 in SaTScan's files.
  ScanCalendar calendar_;
  std::unordered_map<std::string, int> ids_;
  std::unordered_map<std::string, int> strata_;
  std::array<ScanInput::Origin, 8> origins_;    ///< By Part.
  std::array<std::int64_t, 8> earlier_rows_{};  ///< In the files of the data sets before this.
  const SatscanLayouts* layouts_ = &options_.layouts;
  int set_ = 0;
  std::int64_t outside_ = 0;  ///< Rows that are left out.
  std::int64_t unknown_ = 0;
  ScanInput study_;
};

}  // namespace sheaf::formats::detail
