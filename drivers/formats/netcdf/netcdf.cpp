// What a build has with or without the library.

#include "sheaf/formats/netcdf.hpp"

#include <fstream>

#ifdef SHEAF_ENABLE_NETCDF
#include <netcdf.h>
#endif

#include "sheaf/formats/netcdf/detail/netcdf_box.hpp"

namespace sheaf::formats {

bool is_netcdf(const std::filesystem::path& path) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(path, unknown)) return false;  // a look would drain a pipe
  std::ifstream file(path, std::ios::binary);
  std::string magic(8, 0);
  // HDF5 allows a user's block of 512, 1024, ... bytes before its signature.
  for (std::streamoff at = 0; file.seekg(at).read(magic.data(), 8); at = at > 0 ? 2 * at : 512) {
    if (magic == "\x89HDF\r\n\x1a\n") return true;
    if (at == 0 && magic.starts_with("CDF")) return magic[3] == 1 || magic[3] == 2 || magic[3] == 5;
  }
  return false;
}

#ifdef SHEAF_ENABLE_NETCDF

bool has_netcdf() { return true; }

std::string netcdf_version() {
  const std::string text = nc_inq_libvers();
  return text.substr(0, text.find(' '));
}

#else

constexpr const char* absent =
    "this build has no NetCDF; install the C library (libnetcdf-dev, which scripts/setup "
    "installs) and configure with -DSHEAF_ENABLE_NETCDF=ON";

bool has_netcdf() { return false; }

std::string netcdf_version() { return {}; }

GriddedSeries read_gridded_series(const std::filesystem::path& path, const SeriesOptions&,
                                  const FileProgress&) {
  throw InputError(path, 0, absent);
}

JoinedSeries join_gridded_series(std::span<const std::filesystem::path> paths, const SeriesOptions&,
                                 FileOrder, const FileProgress&,
                                 const std::function<void(const GriddedSeries&)>&) {
  throw InputError(paths.empty() ? "" : paths[0], 0, absent);
}

void write_grid_netcdf(const std::filesystem::path& path, const GridFile&) {
  throw InputError(path, 0, absent);
}

void detail::write_box_netcdf(const std::filesystem::path& path, const std::vector<BoxVariable>&,
                              const std::vector<BoxVariable>&) {
  throw InputError(path, 0, absent);
}

#endif

}  // namespace sheaf::formats
