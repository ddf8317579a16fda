#pragma once

// Gmsh meshes: versions 2.2 and 4.1, ASCII or binary, plain or gzipped.

#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "sheaf/formats/file.hpp"

namespace sheaf::formats {

struct GmshGroup {
  int dimension = 0;
  int number = 0;
  std::string name;  ///< Empty if it has none.
};

/// The cells of one type that are in the same physical groups.
struct GmshBlock {
  int type = 0;                    ///< Gmsh's number for the element.
  std::vector<int> nodes;          ///< Positions among the points, from 0, cell after cell.
  std::vector<int> groups;         ///< Positions in GmshMesh::groups.
  std::vector<std::int64_t> tags;  ///< The cells' numbers in the file.
};

/// An entry of $Periodic that has a transform: the bounds of its entity, which is the image.
struct GmshPeriodic {
  std::array<double, 12> motion{};  ///< Three rows, each of a rotation and then a shift.
  std::array<double, 3> low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  std::array<double, 3> high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
};

/// A cell that the file lists once for each of its groups is here once.
struct GmshMesh {
  std::vector<double> points;  ///< x, y and z of each node, in the file's order.
  std::vector<GmshBlock> blocks;
  std::vector<GmshGroup> groups;
  Checksum checksum;
  std::vector<GmshPeriodic> periodic;
  // Of a partitioned file; otherwise 0 and empty.
  int partitions = 0;
  int listed_partitions = 0;  ///< How many of them have cells in this file.
  std::vector<std::int64_t> node_tags;
};

struct GmshReadOptions {
  double most_bytes = HUGE_VAL;  ///< The file is held in memory; a longer one is refused.
  FileProgress progress;
  /// A partitioned file's partitions are dealt out in `shares` even runs, and one run is kept.
  int share = 0;
  int shares = 1;

  [[nodiscard]] bool keeps(int partition, int partitions) const {
    return std::int64_t{partition - 1} * shares / partitions == share;
  }
};

/// Reads cells of every shape, of first and second order.
/// Throws InputError.
[[nodiscard]] GmshMesh read_gmsh(const std::filesystem::path& path,
                                 const GmshReadOptions& options = {});

/// Judged by the first 16 MiB of a regular file.
[[nodiscard]] bool is_partitioned(const std::filesystem::path& path);

}  // namespace sheaf::formats
