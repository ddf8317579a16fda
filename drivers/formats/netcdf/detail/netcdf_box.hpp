#pragma once

// Fields over any number of axes.

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace sheaf::formats::detail {

struct BoxVariable {
  std::string name;
  std::span<const double> values;
  std::vector<std::pair<std::string, std::string>> attributes;
};

/// Each field has a value for each point, and the last axis changes fastest. Throws as
/// write_grid_netcdf does.
void write_box_netcdf(const std::filesystem::path& path, const std::vector<BoxVariable>& axes,
                      const std::vector<BoxVariable>& fields);

}  // namespace sheaf::formats::detail
