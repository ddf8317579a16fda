// Refined modes, labelled rows and regions.

#include <algorithm>

#include <fmt/format.h>

#include "sheaf/formats/geojson/detail/geojson.hpp"
#include "sheaf/formats/kde_files.hpp"

namespace sheaf::formats {
namespace {

/// Named columns of numbers, filled a row at a time.
class Rows {
 public:
  explicit Rows(std::vector<std::string> names) : names_(std::move(names)) {}

  template <class... Parts>
  void add(const Parts&... parts) {
    std::size_t column = 0;
    (put(parts, column), ...);
  }

  [[nodiscard]] std::vector<OutputColumn> columns() const {
    std::vector<OutputColumn> all(names_.size());
    for (std::size_t c = 0; c < all.size(); ++c) all[c] = {names_[c], values_[c]};
    return all;
  }

 private:
  void put(double value, std::size_t& column) { values_[column++].push_back(value); }
  void put(const std::array<double, 2>& pair, std::size_t& column) {
    for (const double value : pair) put(value, column);
  }

  std::vector<std::string> names_;
  std::vector<std::vector<double>> values_ = std::vector<std::vector<double>>(names_.size());
};

std::string coordinates(const KdeRegion::Polygon& polygon) {
  std::vector<std::string> rings;
  for (const KdeRegion::Ring& ring : polygon) {
    std::string& text = rings.emplace_back("[");
    for (const auto& [x, y] : ring) fmt::format_to(std::back_inserter(text), "[{},{}],", x, y);
    text += fmt::format("[{},{}]]", ring.at(0)[0], ring[0][1]);
  }
  return fmt::format("[{}]", fmt::join(rings, ","));
}

}  // namespace

std::array<std::string, 2> angle_names(KdeOrientation kind) {
  if (kind == KdeOrientation::trend_plunge) return {"trend", "plunge"};
  return {kind == KdeOrientation::strike_dip ? "strike" : "dip_direction", "dip"};
}

void show_refined_modes_table(const KdeModes& modes, std::optional<KdeOrientation> orientation,
                              const TableSink& sink) {
  Rows rows({"mode", "latitude", "longitude", "density", "points"});
  const auto names = angle_names(orientation.value_or(KdeOrientation::trend_plunge));
  Rows angles({names.begin(), names.end()});
  double number = 0;
  for (const KdeMode& mode : modes.modes) {
    const double east = mode.longitude + (orientation && mode.longitude < 0 ? 360 : 0);
    rows.add(number++, mode.latitude, east, mode.density, static_cast<double>(mode.points));
    if (orientation) angles.add(to_orientation(*orientation, mode.latitude, east));
  }
  std::vector<OutputColumn> columns = rows.columns();
  if (orientation) std::ranges::copy(angles.columns(), std::back_inserter(columns));
  sink(columns);
}

void show_rows_table(const KdeInput& data, const OutputColumn& values, const TableSink& sink) {
  if (std::ssize(values.numbers) != data.rows())
    throw std::invalid_argument("the values are not those of this input's rows");
  const auto names = data.orientation ? angle_names(*data.orientation)
                                      : std::array<std::string, 2>{"latitude", "longitude"};
  Rows rows({"row", names[0], names[1]});
  const KdeDirections directions = data.directions();
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    const std::array<double, 2> place = degrees_of(directions, row);
    rows.add(!data.times.empty()
                 ? data.times[row]
                 : static_cast<double>(data.row_numbers.empty() ? row + 1 : data.row_numbers[row]),
             data.orientation ? to_orientation(*data.orientation, place[0], place[1]) : place);
  }
  std::vector<OutputColumn> columns = rows.columns();
  columns.push_back(values);
  sink(columns);
}

std::string regions_geojson(std::span<const KdeRegion> regions) {
  std::string text(detail::geojson_head);
  for (const KdeRegion& region : regions) {
    std::vector<std::string> polygons(region.polygons.size());
    std::ranges::transform(region.polygons, polygons.begin(), coordinates);
    text += fmt::format(R"({}{{"type":"Feature","properties":{{"mass":{},"level":{},"area":{}}},)"
                        R"("geometry":{{"type":"MultiPolygon","coordinates":[{}]}}}})",
                        &region == regions.data() ? "\n" : ",\n", region.mass, region.level,
                        region.area, fmt::join(polygons, ","));
  }
  return text.append(detail::geojson_foot);
}

}  // namespace sheaf::formats
