#pragma once

#include <vector>

#include "sheaf/formats/matrix_market.hpp"

namespace sheaf::formats::detail {

struct Triplet {
  int row;
  int column;
  double value;
};

/// A Matrix Market file's entries as it lists them, in the pieces that the threads parsed.
struct ListedEntries {
  MatrixMarketHeader header;
  std::vector<std::vector<Triplet>> triplets;  ///< Of a coordinate file, from 0.
  std::vector<std::vector<double>> values;     ///< Of an array file.
  Checksum checksum;
  bool unterminated = false;
};

ListedEntries parse_matrix_market(const std::filesystem::path& path,
                                  const MatrixMarketReadOptions& options);

}  // namespace sheaf::formats::detail
