#pragma once

// VTK's XML formats, which ParaView opens.

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "sheaf/formats/file.hpp"

namespace sheaf::formats {

struct VtuCells {
  int gmsh_type = 0;
  std::span<const int>
      nodes;      ///< In Gmsh's order; the writer turns it into VTK's, the right way round.
  int group = 0;  ///< Written for each cell.
};

struct VtuField {
  std::string name;
  int components = 1;
  std::span<const double> values;  ///< Node after node.
};

/// An unstructured grid with raw binary data. `points` holds x, y and z of each node.
/// Throws std::invalid_argument, or std::system_error if the file cannot be written.
void write_vtu(const std::filesystem::path& path, std::span<const double> points,
               const std::vector<VtuCells>& cells, const std::vector<VtuField>& fields,
               const FileProgress& progress = {}, const std::vector<VtuField>& cell_fields = {});

/// The index of pieces that write_vtu wrote with these fields, whose values are not read.
void write_pvtu(const std::filesystem::path& path, const std::vector<std::string>& pieces,
                const std::vector<VtuField>& fields, const std::vector<VtuField>& cell_fields = {});

/// A grid with one number at each point.
struct VtuScalar {
  std::vector<double> points;
  std::map<int, std::vector<int>> cells;  ///< By Gmsh's type, in Gmsh's order.
  std::vector<double> values;
  Checksum checksum;  ///< Of the file that was named.
};

/// Reads what write_vtu or write_pvtu wrote, with the first of these fields that it has. Throws
/// InputError, also if a file holds more than `most_bytes`.
[[nodiscard]] VtuScalar read_vtu_scalar(const std::filesystem::path& path,
                                        const std::vector<std::string>& names, double most_bytes);

struct PvdStep {
  double time = 0;
  std::string file;
};

/// The index of a time series.
void write_pvd(const std::filesystem::path& path, const std::vector<PvdStep>& steps);

}  // namespace sheaf::formats
