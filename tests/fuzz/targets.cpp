#include "targets.hpp"

#include <array>
#include <cmath>
#include <source_location>

#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "input/expression.hpp"
#include "input/satscan_parameters.hpp"
#include "input/value.hpp"
#include "sheaf/formats/deck.hpp"
#include "sheaf/formats/detail/cell_types.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/gmsh.hpp"
#include "sheaf/formats/matrix_market.hpp"
#include "sheaf/formats/netcdf/detail/cf_time.hpp"
#include "sheaf/formats/netcdf/detail/netcdf_file.hpp"
#include "sheaf/formats/satscan/detail/inequalities.hpp"
#include "sheaf/formats/satscan/detail/satscan.hpp"
#include "sheaf/formats/time/detail/date.hpp"
#include "sheaf/formats/track_files.hpp"
#include "sheaf/formats/tracks/detail/track_columns.hpp"
#include "sheaf/formats/vtk.hpp"

namespace sheaf::test {
namespace {

using namespace formats;
using namespace formats::detail;

void require(bool holds, std::source_location at = std::source_location::current()) {
  if (!holds) throw std::logic_error("broken promise at targets.cpp:" + std::to_string(at.line()));
}

/// A file in memory, valid until the next call.
std::filesystem::path as_file(std::string_view bytes) {
  static const int file = memfd_create("fuzz", MFD_CLOEXEC);
  require(pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  require(ftruncate(file, std::ssize(bytes)) == 0);
  return "/proc/self/fd/" + std::to_string(file);
}

template <class Refusal, class Work>
bool accepted(const Work& work) {
  try {
    work();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

bool finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void check_table(const Table& table) {
  require(std::ranges::adjacent_find(table.lines, std::greater_equal()) == table.lines.end());
  for (const TableColumn& column : table.columns) {
    require(column.numbers.size() + column.ends.size() == (column.found ? table.lines.size() : 0));
    require(std::ranges::is_sorted(column.ends));
    require(column.ends.empty() || column.ends.back() == std::ssize(column.characters));
  }
}

/// The first line holds requests and options, each a letter and its value.
bool table(std::string_view bytes) {
  std::vector<ColumnRequest> requests;
  TableOptions options;
  std::string_view settings = take_line(bytes);
  for (std::string_view word; !(word = take_field(settings)).empty();) {
    const char letter = word[0];
    const std::string value(word.substr(1));
    const auto kind = letter == 't' ? ColumnRequest::Kind::text : ColumnRequest::Kind::number;
    if (letter == 'n' || letter == 't' || letter == 'o' || letter == 'e')
      requests.push_back({value, kind, letter == 'o', letter == 'e'});
    if (letter == 'm') options.missing.push_back(value);
    if (letter == 'f') options.first_row = to_integer(value).value_or(1);
    if (letter == 'l') options.last_row = to_integer(value);
    if (letter == 's') options.separator = ",;\t| "[value.size() % 5];
    if (letter == 'd') options.decimal = value == "," ? ',' : '.';
    if (letter == 'h') options.header = value == "1";
  }
  return accepted<InputError>([&] {
    const Table read = read_table(as_file(bytes), requests, options);
    check_table(read);
    for (std::size_t c = 0; c < requests.size(); ++c)
      require(requests[c].may_be_empty || finite(read.columns[c].numbers));
  });
}

bool matrix_market(std::string_view bytes) {
  // The program, too, weighs the header against the memory.
  const MatrixMarketReadOptions options{[](const MatrixMarketHeader& header) {
    if (header.rows * header.columns > 10000) throw std::length_error("too large");
  }};
  const std::filesystem::path file = as_file(bytes);
  return accepted<InputError>([&] {
    const SparseMatrix a = read_sparse_matrix(file, options);
    const DenseMatrix dense = read_dense_matrix(file, options);
    const std::int64_t rows = a.header.rows;
    require(std::ssize(a.row_offsets) == rows + 1 && a.row_offsets[rows] == std::ssize(a.values));
    std::vector<double> spread(dense.values.size());
    for (std::int64_t i = 0; i < rows; ++i) {
      for (int k = a.row_offsets[i]; k < a.row_offsets[i + 1]; ++k) {
        require(k == a.row_offsets[i] || a.columns[k] > a.columns[k - 1]);
        spread.at(a.columns[k] * rows + i) = a.values[k];
      }
    }
    require(spread == dense.values);
    (void)find_matrix_entry(file, rows - 1, 0);
  });
}

bool gmsh(std::string_view bytes) {
  return accepted<InputError>([&] {
    const GmshMesh mesh = read_gmsh(as_file(bytes), {1e7});
    require(finite(mesh.points) && mesh.points.size() % 3 == 0);
    for (const GmshBlock& block : mesh.blocks) {
      const CellType& type = *find_cell_type(block.type);
      require(!block.tags.empty() && block.nodes.size() == block.tags.size() * type.nodes);
      for (const int node : block.nodes) require(node >= 0 && 3 * node < std::ssize(mesh.points));
      for (const int group : block.groups)
        require(mesh.groups.at(group).dimension == type.dimension);
    }
  });
}

void check_tracks(const TrackFile& file) {
  const std::size_t points = file.latitude.size();
  require(file.longitude.size() == points && file.time.size() == points &&
          file.track.size() == points);
  for (const std::int32_t track : file.track) require(track >= 0 && track < std::ssize(file.names));
}

/// Lines for the zone, the format, and then times or durations.
bool times(std::string_view text) {
  TimeRules rules{std::string(take_line(text)), std::string(take_line(text))};
  // CCTZ remembers every name that it has been asked for.
  if (!rules.zone.empty() && rules.zone[0] >= 'A' && rules.zone[0] <= 'Z') {
    rules.unit = std::array{0, 1, 1000, 1000000, 1000000000}[rules.zone.size() % 5];
    rules.zone = rules.zone[0] < 'M' ? "Europe/London" : "Pacific/Apia";
  }
  std::optional<TimeReader> reader;
  if (!accepted<std::invalid_argument>([&] { reader.emplace(rules); })) return false;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    accepted<std::invalid_argument>([&] { require(parse_duration(line) >= 0); });
    accepted<std::invalid_argument>([&] { (void)reader->read_bound(line, line.size() % 4 > 1); });
    for (const char* calendar : {"", "noleap"}) require(parse_time_units(line, calendar).unit > 0);
    std::int64_t time = no_time;
    accepted<std::invalid_argument>([&] { time = reader->read(line); });
    if (time != no_time) require(TimeReader({}).read(format_time(time)) == time);
  }
  return true;
}

/// GeoJSON, GPX or times.
bool tracks(std::string_view bytes) {
  if (bytes.starts_with('{')) {
    bool read = false;
    accepted<std::length_error>([&] {
      read = accepted<InputError>([&] {
        const TargetTable table = parse_geojson_targets({std::string(bytes)}, {}, 10);
        require(table.names.size() == table.targets.size() + table.shapes.centres().size());
        for (const TrackTarget& centre : table.shapes.centres())
          require(std::abs(centre.latitude) <= 90 && std::abs(centre.longitude) <= 360);
      });
    });
    return read;
  }
  if (bytes.find('<') == std::string_view::npos) return times(bytes);
  return accepted<InputError>([&] {
    const TrackFile file = read_gpx(as_file(bytes));
    check_tracks(file);
    require(finite(file.latitude) && finite(file.longitude));
  });
}

/// Inequalities, a parameter file, or a data file whose last column is tried as dates. That may be
/// dBase, or have commas from its first line.
bool satscan(std::string_view bytes) {
  if (bytes.starts_with('y'))
    return accepted<std::invalid_argument>([&] { parse_inequalities(bytes); });
  bool read = false;
  SatscanLayout layout{.dbase = bytes.starts_with('\3')};
  if (!layout.dbase && bytes.substr(0, bytes.find('\n')).find(',') != std::string_view::npos)
    layout = {false, ',', '"', 1, {"row", "2", "one", "1"}};
  accepted<InputError>([&] {
    if (!layout.dbase && bytes.find('=') != std::string_view::npos) {
      read = accepted<input::Error>([&] { input::load_satscan_parameters(as_file(bytes)); });
      return;
    }
    const Table rows = read_satscan_file(as_file(bytes), 2, {}, layout);
    check_table(rows);
    for (std::int64_t row = 0; row < rows.rows(); ++row) {
      const DateRules rules{static_cast<DateOrder>(row % 4), {{1990, 2010}}};
      DateSpan span;
      accepted<std::invalid_argument>(
          [&] { span = parse_date(rows.columns.back().text(row), rules); });
      require(span.first <= span.last && parse_date(format_date(span.last)).first == span.last);
    }
    read = true;
  });
  return read;
}

/// A NetCDF-3 header, or a track store. Its checksum is mended, so that the rest gets its turn.
bool binary(std::string_view bytes) {
#ifdef SHEAF_ENABLE_NETCDF
  if (bytes.starts_with("CDF"))
    return accepted<InputError>([&] { check_netcdf3_length(as_file(bytes)); });
#endif
  std::string store(bytes.substr(0, bytes.size() - 4));
  const std::uint32_t crc = crc32_z(0, reinterpret_cast<const Bytef*>(store.data()), store.size());
  store.append(reinterpret_cast<const char*>(&crc), sizeof(crc));
  return accepted<InputError>([&] { check_tracks(read_track_store(as_file(store))); });
}

/// One of every kind of key.
input::Key every_key() {
  using namespace input;
  return section(
      "", "",
      {integer("count", "").required().at_least(1), expression("load", ""),
       section("solver", "",
               {real("tolerance", "").above(0).or_words({"auto"}).defaults_to("1e-8"),
                choice("method", "", {"cg", "cholesky"}).defaults_to("cg"), boolean("on", "")})
           .defaults_to("{}"),
       section("data", "", {path("file", ""), text("name", "")}).one_of({"file", "name"}),
       either("size", "", {real("", ""), list("", "", real("", "")).at_most(3)}),
       section("kernel", "", {real("variance", ""), nested("sum", "")}),
       map("probes", "", list("", "", integer("", "")))});
}

/// The first line is the argument of a --set.
bool yaml(std::string_view bytes) {
  static const input::Key keys = every_key();
  const std::string setting(take_line(bytes));
  bool read = false;
  accepted<InputError>([&] {
    read = accepted<input::Error>([&] {
      input::Document document = input::load_document(as_file(bytes));
      if (const std::size_t equals = setting.find('='); equals != std::string::npos) {
        input::set_in_document(document, setting.substr(0, equals),
                               input::parse_document(setting.substr(equals + 1), "--set"));
      }
      const input::Value value(document, keys);
      require(value["count"].integer() >= 1 && value.json().contains("solver"));
      if (!value.has("load") || value["load"].is_number()) return;
      std::array<double, 1> load{};
      input::Expression(value["load"].text(), "load")(std::array{1.0, 2.0, 3.0}, 0, load);
      require(std::isfinite(load[0]));
    });
  });
  return read;
}

void check_mesh(const Mesh& mesh) {
  require(finite(mesh.points));
  for (const CellBlock& block : mesh.blocks) {
    require(block.nodes.size() % nodes_of(block.element) == 0);
    require(std::ranges::all_of(block.nodes,
                                [&](int node) { return node >= 0 && node < mesh.nodes(); }));
  }
}

bool deck(std::string_view bytes) {
  const std::filesystem::path file = as_file(bytes);
  (void)accepted<InputError>([&] { check_mesh(read_deck_mesh(file, {1e7}).mesh); });
  return accepted<InputError>([&] { check_mesh(Deck(file, {1e7}).mesh()); });
}

bool vtu(std::string_view bytes) {
  return accepted<InputError>([&] {
    const VtuScalar grid = read_vtu_scalar(as_file(bytes), {"u"}, 1e7);
    require(grid.points.size() == 3 * grid.values.size());
  });
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr std::array<FuzzTarget, 9> targets{{{"table", table},
                                                      {"matrix_market", matrix_market},
                                                      {"gmsh", gmsh},
                                                      {"tracks", tracks},
                                                      {"satscan", satscan},
                                                      {"binary", binary},
                                                      {"deck", deck},
                                                      {"vtu", vtu},
                                                      {"yaml", yaml}}};
  return targets;
}

}  // namespace sheaf::test
