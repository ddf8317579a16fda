#pragma once

// A saved Gaussian process, as docs/gp.md lays it out. Link sheaf::io for this.

#include <string>
#include <vector>

#include "sheaf/formats/joined_table.hpp"
#include "sheaf/solvers/gp/model.hpp"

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
};

/// Throws InputError. GaussianProcess checks the data and the model.
[[nodiscard]] GpFile read_gp_file(const std::filesystem::path& path);

/// Throws std::invalid_argument if the model has a parameter without a value, and
/// std::system_error. One that is left out of the model is left out of the file, and taken from the
/// data again.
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
};

struct GpTable {
  GpFile file;  ///< Of its model, only the transform is set.
  std::int64_t dropped_rows = 0;
  Notes notes;
};

/// Throws InputError, also for a negative noise variance and a target that has no such transform.
[[nodiscard]] GpTable read_gp_table(const TableSource& source, const GpColumns& columns,
                                    GpTransform transform = GpTransform::none);

/// The columns that hold a model's inputs and noise in a table of points to predict at.
[[nodiscard]] GpColumns point_columns(const GpFile& file);

}  // namespace sheaf::formats
