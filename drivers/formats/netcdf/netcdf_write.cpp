#include <algorithm>
#include <array>
#include <system_error>

#include <netcdf.h>

#include "sheaf/formats/detail/file_writer.hpp"
#include "sheaf/formats/netcdf.hpp"
#include "sheaf/formats/netcdf/detail/netcdf_box.hpp"

namespace sheaf::formats {
namespace {

/// Both edges of each cell, within +-limit. A lone cell takes the `whole` range.
std::vector<double> bounds_of(const std::vector<double>& centres, double whole, double limit) {
  const auto count = static_cast<double>(centres.size());
  const double step = count > 1 ? (centres.back() - centres[0]) / (count - 1) : whole;
  std::vector<double> bounds(2 * centres.size());
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    const std::size_t edge = (i + 1) / 2;  // so that neighbours agree exactly
    bounds[i] = std::clamp(centres[0] + (static_cast<double>(edge) - 0.5) * step, -limit, limit);
  }
  return bounds;
}

class Writer {
 public:
  explicit Writer(const std::filesystem::path& path)
      : failure_("cannot write " + path.filename().string()) {
    if (std::filesystem::is_other(path))
      throw std::runtime_error(failure_ + ": not a regular file");
    // Made first, so that the library gets a canonical path, which it cannot take for a URL.
    detail::FileWriter(path).close();
    int id = -1;
    check(nc_create(std::filesystem::canonical(path).c_str(), NC_CLOBBER | NC_64BIT_OFFSET, &id));
    id_ = id;
    nc_set_fill(id_, NC_NOFILL, nullptr);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    if (id_ >= 0) nc_abort(id_);
  }

  int dimension(const char* name, std::size_t length) {
    int id = 0;
    check(nc_def_dim(id_, name, length, &id));
    return id;
  }

  /// `values` must last until `finish`.
  int variable(const std::string& name, const std::vector<int>& dimensions, const double* values) {
    int id = 0;
    check(nc_def_var(id_, name.c_str(), NC_DOUBLE, static_cast<int>(dimensions.size()),
                     dimensions.data(), &id));
    data_.emplace_back(id, values);
    return id;
  }

  void attribute(int owner, const std::string& name, const std::string& text) {
    if (!text.empty()) check(nc_put_att_text(id_, owner, name.c_str(), text.size(), text.data()));
  }

  void attribute(int owner, const std::string& name, double number) {
    check(nc_put_att_double(id_, owner, name.c_str(), NC_DOUBLE, 1, &number));
  }

  void finish() {
    check(nc_enddef(id_));
    for (const auto& [id, values] : data_) check(nc_put_var_double(id_, id, values));
    check(nc_sync(id_));  // closing does not report a failed flush
    check(nc_close(std::exchange(id_, -1)));
  }

 private:
  void check(int status) const {
    if (status > 0) throw std::system_error(status, std::generic_category(), failure_);
    if (status < 0) throw std::runtime_error(failure_ + ": " + nc_strerror(status));
  }

  std::string failure_;
  int id_ = -1;
  std::vector<std::pair<int, const double*>> data_;
};

}  // namespace

void write_grid_netcdf(const std::filesystem::path& path, const GridFile& grid) {
  const std::size_t cells = grid.latitudes.size() * grid.longitudes.size();
  if (cells == 0 || std::ranges::any_of(grid.fields, [&](const GridField& f) {
        return f.values.size() != cells;
      })) {
    throw std::invalid_argument("a grid needs cells, and each field one value for each of them");
  }
  Writer file(path);
  const int ends = file.dimension("bounds", 2);
  const auto axis = [&](const std::string& name, const char* units, const char* letter,
                        const std::vector<double>& centres, const std::vector<double>& bounds) {
    const int dimension = file.dimension(name.c_str(), centres.size());
    const int id = file.variable(name, {dimension}, centres.data());
    file.attribute(id, "standard_name", name);
    file.attribute(id, "long_name", name);
    file.attribute(id, "units", units);
    file.attribute(id, "axis", letter);
    file.attribute(id, "bounds", name + "_bounds");
    file.variable(name + "_bounds", {dimension, ends}, bounds.data());
    return dimension;
  };
  const std::array bounds{bounds_of(grid.latitudes, 180, 90),
                          bounds_of(grid.longitudes, 360, HUGE_VAL)};
  const std::vector dimensions{axis("latitude", "degrees_north", "Y", grid.latitudes, bounds[0]),
                               axis("longitude", "degrees_east", "X", grid.longitudes, bounds[1])};
  for (const GridField& field : grid.fields) {
    const int id = file.variable(field.name, dimensions, field.values.data());
    file.attribute(id, "long_name", field.long_name);
    file.attribute(id, "units", field.units);
    file.attribute(id, "_FillValue", NAN);
  }
  file.attribute(NC_GLOBAL, "Conventions", "CF-1.8");
  for (const auto& entry : grid.attributes) {
    std::visit([&](const auto& value) { file.attribute(NC_GLOBAL, entry.first, value); },
               entry.second);
  }
  file.finish();
}

void detail::write_box_netcdf(const std::filesystem::path& path,
                              const std::vector<BoxVariable>& axes,
                              const std::vector<BoxVariable>& fields) {
  Writer file(path);
  const auto add = [&](const BoxVariable& variable, const std::vector<int>& dimensions) {
    const int id = file.variable(variable.name, dimensions, variable.values.data());
    for (const auto& [name, text] : variable.attributes) file.attribute(id, name, text);
  };
  std::vector<int> dimensions;
  for (const BoxVariable& axis : axes) {
    dimensions.push_back(file.dimension(axis.name.c_str(), axis.values.size()));
    add(axis, {dimensions.back()});
  }
  for (const BoxVariable& field : fields) add(field, dimensions);
  file.attribute(NC_GLOBAL, "Conventions", "CF-1.8");
  file.finish();
}

}  // namespace sheaf::formats
