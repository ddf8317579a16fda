#include "sheaf/formats/vtk.hpp"

#include <bit>
#include <functional>
#include <numeric>

#include "sheaf/formats/detail/cell_types.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_writer.hpp"

namespace sheaf::formats {
namespace {

using namespace detail;

/// For each of Gmsh's nodes, the one that takes its place in the mirror image of a cell.
std::span<const int> mirror_order(const CellType& type) {
  static constexpr std::array triangle{0, 2, 1, 5, 4, 3};
  static constexpr std::array quadrangle{0, 3, 2, 1, 7, 6, 5, 4, 8};
  static constexpr std::array tetrahedron{0, 2, 1, 3, 6, 5, 4, 7, 9, 8};
  static constexpr std::array hexahedron{0,  3,  2,  1,  4,  7,  6,  5,  9,  8,  10, 13, 15, 11,
                                         14, 12, 17, 16, 19, 18, 20, 22, 21, 24, 23, 25, 26};
  static constexpr std::array wedge{0, 2, 1, 3, 5, 4, 7, 6, 8, 9, 11, 10, 13, 12, 14, 16, 15, 17};
  static constexpr std::array pyramid{0, 3, 2, 1, 4, 6, 5, 7, 10, 12, 8, 11, 9, 13};
  using Order = std::span<const int>;
  if (type.dimension == 2) return type.nodes == 3 || type.nodes == 6 ? Order(triangle) : quadrangle;
  if (type.axes == pyramid_axes) return pyramid;
  if (type.nodes == 6 || type.nodes == 15 || type.nodes == 18) return wedge;
  return type.nodes == 4 || type.nodes == 10 ? Order(tetrahedron) : hexahedron;
}

/// Whether VTK would find a negative volume, or a cell in a plane of constant z turning clockwise.
bool is_mirrored(const CellType& type, std::span<const double> points, const int* nodes) {
  if (type.dimension < 2) return false;
  using Vector = std::array<double, 3>;
  const auto between = [&](int a, int b) {
    const double* from = &points[3 * std::int64_t{nodes[a]}];
    const double* to = &points[3 * std::int64_t{nodes[b]}];
    return Vector{to[0] - from[0], to[1] - from[1], to[2] - from[2]};
  };
  if (type.dimension == 2) {
    const Vector u = between(0, 2);
    const Vector v = between(1, type.nodes == 3 || type.nodes == 6 ? 0 : 3);
    return u[2] == 0 && v[2] == 0 && u[0] * v[1] < u[1] * v[0];
  }
  const auto [u, v, w] =
      std::apply([&](auto... ends) { return std::array{between(ends[0], ends[1])...}; }, type.axes);
  return u[0] * (v[1] * w[2] - v[2] * w[1]) + u[1] * (v[2] * w[0] - v[0] * w[2]) <
         u[2] * (v[1] * w[0] - v[0] * w[1]);
}

template <class T>
void write_raw(FileWriter& file, std::span<const T> values) {
  file.write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

/// The tags come first and name the offsets of the data, which follows them all.
class Arrays {
 public:
  std::string tag(std::string_view type, std::string_view name, int components, std::uint64_t bytes,
                  std::function<void(FileWriter&)> write) {
    std::string text = fmt::format(
        R"(<DataArray type="{}" Name="{}" NumberOfComponents="{}" format="appended" offset="{}"/>)"
        "\n",
        type, escape_markup(name), components, offset_);
    offset_ += sizeof(bytes) + bytes;
    arrays_.emplace_back(bytes, std::move(write));
    return text;
  }

  std::string tag(const VtuField& field) {
    return tag("Float64", field.name, field.components, field.values.size_bytes(),
               [values = field.values](FileWriter& file) { write_raw(file, values); });
  }

  /// An array that emit(block, type, order, first node, values) makes as it is written.
  template <class T, class Emit>
  std::string tag_of_cells(std::string_view type, std::string_view name,
                           const std::vector<VtuCells>& blocks, std::uint64_t count, Emit emit) {
    return tag(type, name, 1, count * sizeof(T), [&blocks, emit](FileWriter& file) mutable {
      std::vector<T> values;
      for (const VtuCells& block : blocks) {
        const CellType& cell_type = *find_cell_type(block.gmsh_type);
        const std::vector<int> order = vtk_order(cell_type);
        for (std::size_t first = 0; first < block.nodes.size(); first += cell_type.nodes) {
          emit(block, cell_type, order, first, values);
          if (values.size() < 65536) continue;
          write_raw<T>(file, values);
          values.clear();
        }
      }
      write_raw<T>(file, values);
    });
  }

  void write(FileWriter& file, const FileProgress& progress) const {
    std::uint64_t done = 0;
    for (const auto& [bytes, write_data] : arrays_) {
      if (progress) progress(static_cast<double>(done) / static_cast<double>(offset_));
      write_raw(file, std::span(&bytes, 1));
      write_data(file);
      done += bytes;
    }
  }

 private:
  std::uint64_t offset_ = 0;
  std::vector<std::pair<std::uint64_t, std::function<void(FileWriter&)>>> arrays_;
};

}  // namespace

void write_vtu(const std::filesystem::path& path, std::span<const double> points,
               const std::vector<VtuCells>& cells, const std::vector<VtuField>& fields,
               const FileProgress& progress, const std::vector<VtuField>& cell_fields) {
  std::uint64_t count = 0;
  std::uint64_t references = 0;
  for (const VtuCells& block : cells) {
    const CellType* type = find_cell_type(block.gmsh_type);
    if (type == nullptr || block.nodes.size() % type->nodes != 0) {
      throw std::invalid_argument(
          fmt::format("cells of type {} are unknown or incomplete", block.gmsh_type));
    }
    const auto outside = [&](int node) { return node < 0 || node >= std::ssize(points) / 3; };
    if (std::ranges::any_of(block.nodes, outside))
      throw std::invalid_argument("a cell names a node that does not exist");
    count += block.nodes.size() / type->nodes;
    references += block.nodes.size() / type->nodes * vtk_order(*type).size();
  }

  Arrays arrays;
  std::string xml = fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="{}Endian" header_type="UInt64">
<UnstructuredGrid><Piece NumberOfPoints="{}" NumberOfCells="{}">
)",
                                std::endian::native == std::endian::little ? "Little" : "Big",
                                points.size() / 3, count);
  xml += "<PointData>\n";
  for (const VtuField& field : fields) {
    if (field.values.size() != points.size() / 3 * field.components) {
      throw std::invalid_argument(
          fmt::format("the field {} does not have a value at each point", field.name));
    }
    xml += arrays.tag(field);
  }
  xml += "</PointData><CellData>\n";
  xml += arrays.tag_of_cells<std::int32_t>(
      "Int32", "group", cells, count,
      [](const VtuCells& block, auto&, auto&, auto, auto& out) { out.push_back(block.group); });
  for (const VtuField& field : cell_fields) {
    if (field.values.size() != count * field.components)
      throw std::invalid_argument(
          fmt::format("the field {} does not have a value for each cell", field.name));
    xml += arrays.tag(field);
  }
  xml += "</CellData><Points>\n" + arrays.tag({"points", 3, points}) + "</Points><Cells>\n";
  xml += arrays.tag_of_cells<std::int32_t>(
      "Int32", "connectivity", cells, references,
      [points](const VtuCells& block, const CellType& type, auto& order, auto first, auto& out) {
        const int* nodes = &block.nodes[first];
        const bool mirrored = is_mirrored(type, points, nodes);
        for (const int a : order) out.push_back(nodes[mirrored ? mirror_order(type)[a] : a]);
      });
  xml += arrays.tag_of_cells<std::int64_t>(
      "Int64", "offsets", cells, count,
      [end = std::int64_t{0}](auto&, auto&, auto& order, auto, auto& out) mutable {
        out.push_back(end += std::ssize(order));
      });
  xml += arrays.tag_of_cells<std::uint8_t>(
      "UInt8", "types", cells, count,
      [](auto&, const CellType& type, auto&, auto, auto& out) { out.push_back(type.vtk); });

  FileWriter file(path);
  file.write(xml + "</Cells></Piece></UnstructuredGrid>\n<AppendedData encoding=\"raw\">\n_");
  arrays.write(file, progress);
  file.write("\n</AppendedData>\n</VTKFile>\n");
  file.close();
}

void write_pvtu(const std::filesystem::path& path, const std::vector<std::string>& pieces,
                const std::vector<VtuField>& fields, const std::vector<VtuField>& cell_fields) {
  const auto array = [](std::string_view type, std::string_view name, int components) {
    return fmt::format("<PDataArray type=\"{}\" Name=\"{}\" NumberOfComponents=\"{}\"/>\n", type,
                       escape_markup(name), components);
  };
  std::string xml = R"(<?xml version="1.0"?>
<VTKFile type="PUnstructuredGrid" version="1.0"><PUnstructuredGrid GhostLevel="0">
<PPointData>
)";
  for (const VtuField& field : fields) xml += array("Float64", field.name, field.components);
  xml += "</PPointData><PCellData>\n" + array("Int32", "group", 1);
  for (const VtuField& field : cell_fields) xml += array("Float64", field.name, field.components);
  xml += "</PCellData><PPoints>\n" + array("Float64", "points", 3) + "</PPoints>\n";
  for (const std::string& piece : pieces)
    xml += fmt::format("<Piece Source=\"{}\"/>\n", escape_markup(piece));
  FileWriter file(path);
  file.write(xml + "</PUnstructuredGrid></VTKFile>\n");
  file.close();
}

void write_pvd(const std::filesystem::path& path, const std::vector<PvdStep>& steps) {
  FileWriter file(path);
  file.write(
      "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"0.1\"><Collection>\n");
  for (const PvdStep& step : steps) {
    file.write(fmt::format("<DataSet timestep=\"{}\" file=\"{}\"/>\n", step.time,
                           escape_markup(step.file)));
  }
  file.write("</Collection></VTKFile>\n");
  file.close();
}

}  // namespace sheaf::formats
