#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "sheaf/formats/detail/cf_time.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/detail/netcdf_file.hpp"
#include "sheaf/formats/netcdf.hpp"

namespace sheaf::formats {
namespace {

using detail::among;
using detail::lowered;
using detail::NetcdfFile;
using Variable = detail::NetcdfVariable;

enum class Role { other, vertical, time, latitude, longitude };

/// One of a variable's dimensions.
struct Axis {
  std::string name;
  std::size_t length = 0;
  Role role = Role::other;
  const Variable* coordinates = nullptr;
};

std::string listed(const std::vector<std::string>& words) {
  const std::span shown(words.data(), std::min<std::size_t>(words.size(), 100));
  return fmt::format("{}{}", fmt::join(shown, ", "), shown.size() < words.size() ? ", ..." : "");
}

Role role_by_name(const std::string& given) {
  const std::string name = lowered(given);
  if (among(name, {"lat", "lats", "latitude"})) return Role::latitude;
  if (among(name, {"lon", "lons", "long", "longitude"})) return Role::longitude;
  if (among(name, {"t", "time", "times", "valid_time", "date"})) return Role::time;
  if (among(name, {"z", "lev", "level", "plev", "pressure", "depth", "height"}))
    return Role::vertical;
  return Role::other;
}

Role role_of(const NetcdfFile& file, const Variable& variable) {
  const std::string units = lowered(file.text(variable, "units"));
  const std::string standard = file.text(variable, "standard_name");
  const std::string axis = lowered(file.text(variable, "axis"));
  if (standard.starts_with("grid_") || standard.starts_with("projection_")) return Role::other;
  const auto degrees = [&](const std::string& way) {
    return among(units, {"degrees_" + way, "degree_" + way}) ||
           (among(units.substr(0, units.size() - 1),
                  {"degrees_", "degree_", "degrees", "degree"}) &&
            units.back() == way[0]);
  };
  if (degrees("north")) return Role::latitude;
  if (degrees("east")) return Role::longitude;
  if (units.find(" since ") != std::string::npos || standard == "time" || axis == "t")
    return Role::time;
  if (axis == "z" || !file.text(variable, "positive").empty() ||
      among(units, {"pa", "hpa", "mb", "mbar", "millibar", "millibars"})) {
    return Role::vertical;
  }
  const Role named = role_by_name(variable.name);
  if (units.empty() || units.starts_with("deg")) {  // not metres or radians
    if (standard == "latitude" || axis == "y" || named == Role::latitude) return Role::latitude;
    if (standard == "longitude" || axis == "x" || named == Role::longitude) return Role::longitude;
  }
  return named < Role::latitude ? named : Role::other;
}

/// A file's variables, and the meaning of their dimensions.
class Catalogue {
 public:
  explicit Catalogue(const NetcdfFile& file) : file_(file), variables_(file.variables()) {
    for (const Variable& variable : variables_) {
      const Role role = role_of(file, variable);
      if (variable.dimensions.size() > 1 && role == Role::latitude)
        curved_latitudes_.insert(variable.name);
      for (const int id : variable.dimensions) {
        if (axes_.contains(id)) continue;
        const auto [name, length] = file.dimension(id);
        const Role named = role_by_name(name);
        axes_[id] = {name, length, named < Role::latitude ? named : Role::other};
      }
      if (variable.dimensions.size() != 1) continue;
      Axis& axis = axes_[variable.dimensions[0]];
      const bool own = variable.name == axis.name;
      if (!own && role < Role::latitude) continue;
      if (axis.role < Role::latitude || (own && role >= Role::latitude)) {
        axis.role = role;
        axis.coordinates = &variable;
      }
    }
  }

  [[nodiscard]] std::vector<Axis> axes_of(const Variable& variable) const {
    std::vector<Axis> axes;
    axes.reserve(variable.dimensions.size());
    for (const int id : variable.dimensions) axes.push_back(axes_.at(id));
    return axes;
  }

  [[nodiscard]] const Variable& choose(const std::string& name) const {
    std::vector<std::string> all;
    std::vector<std::string> gridded;
    for (const Variable& variable : variables_) {
      all.push_back(variable.name);
      if (is_gridded(variable)) gridded.push_back(variable.name);
    }
    if (name.empty() && gridded.size() > 1) {
      file_.fail(fmt::format("name the variable to read: one of {}", listed(gridded)));
    }
    const auto found = std::ranges::find(all, name.empty() && !gridded.empty() ? gridded[0] : name);
    if (found == all.end() && !name.empty()) {
      file_.fail(fmt::format("there is no variable '{}'; the file has: {}", name, listed(all)));
    }
    if (found == all.end() || !is_gridded(variables_[found - all.begin()])) {
      file_.fail(fmt::format(
          "{} a latitude and a longitude dimension in degrees; a curvilinear, rotated, projected "
          "or unstructured grid must be regridded first",
          name.empty() ? "no variable has" : "variable '" + name + "' does not have"));
    }
    return variables_[found - all.begin()];
  }

 private:
  [[nodiscard]] bool is_gridded(const Variable& variable) const {
    const std::vector<Axis> axes = axes_of(variable);
    if (std::ranges::count(axes, Role::latitude, &Axis::role) != 1 ||
        std::ranges::count(axes, Role::longitude, &Axis::role) != 1) {
      return false;
    }
    // Beside latitudes in two dimensions, an axis Y without units only numbers the rows.
    const Axis& rows = *std::ranges::find(axes, Role::latitude, &Axis::role);
    if (!file_.text(*rows.coordinates, "units").empty()) return true;
    const std::string auxiliary = file_.text(variable, "coordinates");
    for (std::string_view rest = auxiliary; !rest.empty();) {
      if (curved_latitudes_.contains(std::string(detail::take_field(rest)))) return false;
    }
    return true;
  }

  const NetcdfFile& file_;
  std::vector<Variable> variables_;
  std::map<int, Axis> axes_;  ///< By dimension.
  std::set<std::string> curved_latitudes_;
};

/// Leaves exactly one time axis, adding one of length 1 if need be. Where none is marked, the first
/// long axis of unknown meaning is taken, unless it is the one that the level is for.
void settle_time(std::vector<Axis>& axes, bool has_level) {
  Axis* time = nullptr;
  Axis* unknown = nullptr;
  int further = 0;
  for (Axis& axis : axes) {
    if (axis.role == Role::time && (time == nullptr || time->length == 1)) time = &axis;
    if (axis.role == Role::other && axis.length > 1 && unknown == nullptr) unknown = &axis;
    if (axis.role == Role::time) axis.role = Role::other;
    further += axis.role < Role::time && axis.length > 1 ? 1 : 0;
  }
  if (time == nullptr && (!has_level || further > 1)) time = unknown;
  if (time == nullptr) time = &axes.emplace_back(Axis{"time", 1});
  time->role = Role::time;
}

std::vector<double> coordinates_of(const NetcdfFile& file, const Axis& axis) {
  std::vector<double> values(axis.length);
  std::iota(values.begin(), values.end(), 1);
  const std::size_t start = 0;
  if (axis.coordinates != nullptr) file.read(*axis.coordinates, &start, &axis.length, values);
  return values;
}

std::vector<double> angles_of(const NetcdfFile& file, const Axis& axis) {
  std::vector<double> angles = coordinates_of(file, axis);
  const std::string& name = axis.coordinates->name;
  for (double& angle : angles) {
    if (std::isnan(angle)) file.fail(fmt::format("'{}' has a missing or invalid value", name));
    if (axis.role != Role::latitude) continue;
    if (std::abs(angle) > 90.0001)
      file.fail(fmt::format("'{}' has a latitude of {:g}, beyond 90 degrees", name, angle));
    angle = std::clamp(angle, -90.0, 90.0);  // sums of floats overshoot the poles
  }
  return angles;
}

/// The index on each axis at which the series starts.
std::vector<std::size_t> find_level(const NetcdfFile& file, const std::string& name,
                                    const std::vector<Axis>& axes, std::optional<double> level) {
  std::vector<std::size_t> start(axes.size());
  const Axis* levels = nullptr;
  for (const Axis& axis : axes) {
    if (axis.role >= Role::time) continue;
    if (levels == nullptr ||
        (levels->length == 1 && (axis.length > 1 || axis.role == Role::vertical))) {
      levels = &axis;
    } else if (axis.length > 1) {
      file.fail(
          fmt::format("variable '{}' has both '{}' and '{}' beside time and place, and a level "
                      "selects on only one",
                      name, levels->name, axis.name));
    }
  }
  if (levels == nullptr && level) file.fail(fmt::format("variable '{}' has no levels", name));
  if (levels == nullptr || (levels->length == 1 && !level)) return start;

  const std::vector<double> values = coordinates_of(file, *levels);
  const auto miss = [&](double value) {
    return std::isnan(value) ? HUGE_VAL : std::abs(value - level.value_or(0));
  };
  const auto nearest = std::ranges::min_element(values, {}, miss);
  if (!level || !std::isfinite(*level) || miss(*nearest) > 1e-6 * std::abs(*level)) {
    std::vector<std::string> shown;
    for (std::size_t i = 0; i < values.size() && i <= 50; ++i) {
      shown.push_back(i < 50 ? fmt::format("{:.7g}", values[i]) : "...");
    }
    file.fail(fmt::format("variable '{}' {}; '{}' has {}", name,
                          level ? fmt::format("has no level {}", *level) : "needs a level",
                          levels->name, listed(shown)));
  }
  start[levels - axes.data()] = nearest - values.begin();
  return start;
}

void find_period(const NetcdfFile& file, const Axis& time, GriddedSeries& series) {
  if (time.coordinates == nullptr) return;
  const std::string units = file.text(*time.coordinates, "units");
  std::vector<double> times = coordinates_of(file, time);
  std::erase_if(times, [](double value) { return std::isnan(value); });
  if (units.empty() || times.empty()) return;  // they may just count the maps of this file
  const detail::TimeScale scale =
      detail::parse_time_units(units, file.text(*time.coordinates, "calendar"));
  series.period = {scale.seconds(std::ranges::min(times)), scale.seconds(std::ranges::max(times))};
  series.time_scale = scale.name;
}

Checksum checksum_of(const std::filesystem::path& path, const FileProgress& progress) {
  detail::FileReader reader(path);
  std::vector<char> buffer(std::min<std::uintmax_t>(std::filesystem::file_size(path), 1U << 23U));
  while (reader.read(buffer) > 0) {
    if (progress) progress(0.75 + 0.25 * reader.fraction());
  }
  return reader.checksum();
}

}  // namespace

GriddedSeries read_gridded_series(const std::filesystem::path& path, const SeriesOptions& options,
                                  const FileProgress& progress) {
  const NetcdfFile file(path);
  const Catalogue catalogue(file);
  const Variable& variable = catalogue.choose(options.variable);
  std::vector<Axis> axes = catalogue.axes_of(variable);
  settle_time(axes, options.level.has_value());
  const auto index = [&](Role role) -> std::size_t {
    return std::ranges::find(axes, role, &Axis::role) - axes.begin();
  };
  const std::size_t t = index(Role::time);
  const std::size_t y = index(Role::latitude);
  const std::size_t x = index(Role::longitude);
  const std::size_t times = axes[t].length;
  const std::size_t rows = axes[y].length;
  const std::size_t columns = axes[x].length;

  double coordinates = 0;
  for (const Axis& axis : axes) {
    if (axis.length == 0)
      file.fail(fmt::format("variable '{}' is empty: '{}' has length 0", variable.name, axis.name));
    coordinates += static_cast<double>(axis.length);
  }
  // Whole chunks of times at once, or the library would inflate each chunk again and again.
  const std::size_t chunk = t < variable.dimensions.size() ? file.chunk(variable)[t] : 1;
  const std::size_t block = std::min(times, chunk * (1 + (1U << 20U) / rows / columns / chunk));
  const bool in_order = y < x && (t < y || times == 1);
  const double bytes =
      8 * (coordinates + 1.0 * rows * columns * (1.0 * times + (in_order ? 0 : block)));
  if (const double limit = std::min(options.memory_limit, 1e18); bytes > limit) {
    file.fail(
        fmt::format("variable '{}' has {} times of {} x {} points and needs {:.3g} GB of memory, "
                    "and {:.3g} GB are available",
                    variable.name, times, rows, columns, bytes / 1e9, limit / 1e9));
  }

  std::vector<std::size_t> start = find_level(file, variable.name, axes, options.level);
  GriddedSeries series{static_cast<std::int64_t>(times), angles_of(file, axes[y]),
                       angles_of(file, axes[x])};
  const std::string units = file.text(variable, "units");
  series.description = variable.name + (units.empty() ? "" : " in " + units);
  for (std::size_t a = 0; a < axes.size(); ++a) {
    if (axes[a].role != Role::vertical || axes[a].coordinates == nullptr) continue;
    series.description +=
        fmt::format(" at {} {:g}", axes[a].name, coordinates_of(file, axes[a])[start[a]]);
  }
  find_period(file, axes[t], series);
  series.values.resize(times * rows * columns);
  std::vector<double> buffer(in_order ? 0 : block * rows * columns);
  std::vector<std::size_t> count(axes.size(), 1);
  std::vector<std::size_t> stride(axes.size());
  count[y] = rows;
  count[x] = columns;
  for (; start[t] < times; start[t] += block) {
    if (progress) progress(0.75 * static_cast<double>(start[t]) / static_cast<double>(times));
    count[t] = std::min(block, times - start[t]);
    const std::span out(&series.values[start[t] * rows * columns], count[t] * rows * columns);
    file.read(variable, start.data(), count.data(),
              in_order ? out : std::span(buffer).first(out.size()));
    if (in_order) continue;
    std::exclusive_scan(count.rbegin(), count.rend(), stride.rbegin(), std::size_t{1},
                        std::multiplies());
    for (std::size_t line = 0; line < count[t] * rows; ++line) {
      const double* in = &buffer[line / rows * stride[t] + line % rows * stride[y]];
      for (std::size_t c = 0; c < columns; ++c) out[line * columns + c] = in[c * stride[x]];
    }
  }
  series.checksum = checksum_of(path, progress);
  return series;
}

}  // namespace sheaf::formats
