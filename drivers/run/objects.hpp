#pragma once

// What a caller in the same process gives in place of files, and takes in place of them.
//
// A Document's object may be a TableObject, SparseArrays, an Array<const double> of vectors, a
// Mesh, a Field, a formats::GriddedSeries, a formats::GpFile, a formats::GeoJsonText, or a
// formats::TargetTable.

#include <map>

#include "sheaf/formats/joined_table.hpp"
#include "sheaf/formats/result_table.hpp"
#include "sheaf/solvers/array.hpp"

namespace sheaf::run {

using TableObject =
    std::function<formats::JoinedTable(const std::vector<formats::ColumnRequest>&,
                                       const formats::TableOptions&, const formats::FileProgress&)>;

/// A run's results, each under the name that its file or its field would have.
struct Kept {
  struct Numbers {
    std::vector<double> values;
    Array<double>::Extents shape;
    Array<double>::Extents strides;
  };

  std::map<std::string, formats::ResultTable> tables;
  std::map<std::string, Numbers> arrays;

  void keep_rows(const std::string& name, std::vector<double> values, std::int64_t width) {
    const std::int64_t rows = std::ssize(values) / width;
    arrays[name] = {std::move(values), {rows, width}, {width, 1}};
  }
};

}  // namespace sheaf::run
