#pragma once

// A Gaussian process's tables, results and saved model, as docs/gp.md lays them out. Link sheaf::io
// for these.

#include <string>
#include <vector>

#include "sheaf/formats/joined_table.hpp"
#include "sheaf/formats/result_table.hpp"
#include "sheaf/formats/times.hpp"
#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::formats {

struct GpFile {
  GpData data;
  GpModel model;  ///< With every value filled in, as GaussianProcess::model gives it.
  std::string target_name = "target";
  /// How to find the same columns in another table: by header name, or else by number. Where they
  /// are left empty, the names are written.
  std::vector<std::string> input_columns;
  std::string target_column;
  std::string noise_column;
  Checksum checksum;  ///< Set by reading.
  /// Optional. For each input that is a category, the label of each code.
  std::vector<std::vector<std::string>> input_labels{};
  DateOrder date_order{};  ///< As the data's table had it.
};

/// Of a file's columns together, if it is of version 2.
inline constexpr std::int64_t most_gp_file_numbers = 100'000'000;

[[nodiscard]] std::int64_t numbers_in(const GpData& data);
/// 1, unless it holds what that version cannot.
[[nodiscard]] int gp_file_version(const GpFile& file);

/// Throws InputError. GaussianProcess checks the data and the model.
[[nodiscard]] GpFile read_gp_file(const std::filesystem::path& path);

/// Throws std::invalid_argument if the model has a parameter without a value, std::length_error
/// for too many numbers, and std::system_error. One that is left out of the model is left out of
/// the file, and taken from the data again.
void write_gp_file(const std::filesystem::path& path, const GpFile& file);

/// The same two for the file's text. `name` stands for it in messages.
[[nodiscard]] GpFile parse_gp_file(std::string_view text, const std::string& name);
[[nodiscard]] std::string gp_file_text(const GpFile& file);

/// Which columns of a table to read; an empty name is none.
struct GpColumns {
  std::vector<std::string> inputs;
  std::string target;
  std::string noise_variance;
  bool noise_optional = false;
  /// Optional. A date becomes days since 1970 in UTC, and a label a code.
  std::vector<GpInputKind> input_kinds{};
  /// The labels that have their codes already. New ones follow, in sorted order.
  std::vector<std::vector<std::string>> input_labels{};
  std::vector<int> closed{};  ///< The inputs in which a new label is an error.
  DateOrder date_order{};
  DateOrder usual_date_order{};  ///< Counts if that is unknown, and the table shows none.
  std::string group{};           ///< For GpFolds.
  std::vector<std::string> keep{};
  bool keep_rows = false;  ///< Those that lack a value are set aside, and not dropped.
};

/// What a table hands on to the table of its results.
struct GpCarried {
  std::vector<TableColumn> columns;     ///< Texts, for all rows.
  std::vector<std::int64_t> set_aside;  ///< Rows that lack a value, from 0 and rising.
  GpPoints set_aside_inputs;            ///< With NaN for what they lack.
};

struct GpTable {
  GpFile file;  ///< Of its model, only the transform is set.
  std::int64_t dropped_rows = 0;
  Notes notes;
  std::vector<std::int64_t> groups{};  ///< For each row, the first row of its group.
  GpCarried carried{};
};

/// Throws InputError, also for a negative noise variance, a target that has no such transform, and
/// a place that is not on the Earth.
[[nodiscard]] GpTable read_gp_table(const TableSource& source, const GpColumns& columns,
                                    GpTransform transform = GpTransform::none);

/// The columns that hold a model's inputs and noise in a table of points to predict at.
[[nodiscard]] GpColumns point_columns(const GpFile& file);

[[nodiscard]] GpInputKind kind_of(const GpData& data, std::size_t input);
/// The inputs that are the latitude and the longitude, if there are both.
[[nodiscard]] std::optional<std::array<std::size_t, 2>> place_of(const GpData& data);
/// The least and the greatest value; for longitudes about 180, a short arc that passes it.
[[nodiscard]] std::array<double, 2> input_range(std::span<const double> values, GpInputKind kind);
/// As a table of results has it: a number, a date or a label.
[[nodiscard]] std::string input_text(const GpFile& file, std::size_t input, double value);
/// "constant", an input's name, or "soil=clay".
[[nodiscard]] std::string mean_term_name(const GpFile& file, const GpMeanTerm& term);

/// The carried columns, the inputs of `points`, then the results, which have a value for each
/// point. A column gives way to a result that has its name.
void show_gp_table(const GpFile& points, const GpCarried& carried,
                   const std::vector<OutputColumn>& results, const TableSink& sink);

/// For points from make_gp_grid, with these `counts`. Throws as write_grid_netcdf does.
void write_gp_netcdf(const std::filesystem::path& path, const GpFile& points,
                     const std::vector<std::int64_t>& counts, const GpPrediction& prediction);

}  // namespace sheaf::formats
