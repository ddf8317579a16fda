#include <cmath>
#include <cstring>

#include <expat.h>
#include <fmt/format.h>

#include "sheaf/formats/detail/cell_types.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/vtk.hpp"

namespace sheaf::formats {
namespace {

using namespace detail;
using Attributes = std::map<std::string, std::string>;

constexpr std::size_t longest_header = std::size_t{1} << 22U;

class GridFile {
 public:
  GridFile(const std::filesystem::path& path, double& room) : path_(path) {
    FileReader reader(path);
    std::optional<std::string> read =
        reader.read_all(static_cast<std::size_t>(std::min(room, 1e15)));
    if (!read) fail("too large for memory");
    content_ = std::move(*read);
    room -= static_cast<double>(content_.size());
    checksum = reader.checksum();
    const std::string_view marker = "<AppendedData encoding=\"raw\">\n_";
    const std::size_t end = std::min(content_.find(marker), content_.size());
    data_ = std::min(end + marker.size(), content_.size());
    const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                         XML_ParserFree);
    XML_SetUserData(parser.get(), this);
    XML_SetStartElementHandler(parser.get(), [](void* self, const char* name, const char** pairs) {
      Attributes& attributes =
          static_cast<GridFile*>(self)->tags.emplace_back(name, Attributes()).second;
      for (; *pairs != nullptr; pairs += 2) attributes[pairs[0]] = pairs[1];
    });
    if (end > longest_header ||
        XML_Parse(parser.get(), content_.data(), static_cast<int>(end), 0) != XML_STATUS_OK ||
        tags.empty() || tags[0].first != "VTKFile" || tags[0].second.contains("compressor")) {
      foreign();
    }
  }

  [[noreturn]] void fail(const std::string& cause) const { throw InputError(path_, 0, cause); }
  [[noreturn]] void foreign() const {
    fail(
        "expected a .vtu or .pvtu file as sheaf writes them, with raw data that is not compressed");
  }

  /// Nothing if there is no array of this name.
  template <class T>
  std::optional<std::vector<T>> array(const std::string& name, const std::string& type) {
    for (auto& [tag, attributes] : tags) {
      if (tag != "DataArray" || attributes["Name"] != name) continue;
      const std::optional<std::int64_t> offset = to_integer(attributes["offset"]);
      if (attributes["type"] != type || !offset || tags[0].second["header_type"] != "UInt64")
        foreign();
      const std::size_t left = content_.size() - data_;
      std::uint64_t bytes = 0;
      const bool inside = *offset >= 0 && static_cast<std::size_t>(*offset) + sizeof bytes <= left;
      if (inside) std::memcpy(&bytes, &content_[data_ + *offset], sizeof bytes);
      if (!inside || bytes > left - *offset - sizeof bytes) fail("the file is truncated");
      std::vector<T> values(bytes / sizeof(T));
      std::copy_n(&content_[data_ + *offset + sizeof bytes], values.size() * sizeof(T),
                  reinterpret_cast<char*>(values.data()));
      return values;
    }
    return {};
  }

  std::vector<std::pair<std::string, Attributes>> tags;
  Checksum checksum;

 private:
  std::filesystem::path path_;
  std::string content_;
  std::size_t data_ = 0;
};

void add_piece(GridFile& file, const std::vector<std::string>& names, VtuScalar& grid) {
  const auto points = file.array<double>("points", "Float64");
  const auto nodes = file.array<std::int32_t>("connectivity", "Int32");
  const auto types = file.array<std::uint8_t>("types", "UInt8");
  if (!points || !nodes || !types) file.foreign();
  std::optional<std::vector<double>> values;
  for (const std::string& name : names)
    values = values ? values : file.array<double>(name, "Float64");
  if (!values || 3 * values->size() != points->size())
    file.fail(
        fmt::format("it has no field {} with one number at each point", excerpt(names.at(0))));
  const auto first = static_cast<int>(grid.values.size());
  std::size_t next = 0;
  for (const std::uint8_t number : *types) {
    const auto* type = std::ranges::find(cell_types, number, &CellType::vtk);
    if (type == cell_types.end() || next + type->nodes > nodes->size())
      file.fail("its cells are damaged");
    std::vector<int>& list = grid.cells[type->gmsh];
    list.resize(list.size() + type->nodes);
    for (const int a : vtk_order(*type)) {
      const int node = (*nodes)[next++];
      if (node < 0 || node >= std::ssize(*values)) file.fail("its cells are damaged");
      list[list.size() - type->nodes + a] = first + node;
    }
  }
  grid.points.insert(grid.points.end(), points->begin(), points->end());
  grid.values.insert(grid.values.end(), values->begin(), values->end());
}

}  // namespace

VtuScalar read_vtu_scalar(const std::filesystem::path& path, const std::vector<std::string>& names,
                          double most_bytes) {
  GridFile file(path, most_bytes);
  VtuScalar grid{.checksum = file.checksum};
  if (file.tags[0].second["type"] != "PUnstructuredGrid") add_piece(file, names, grid);
  for (auto& [tag, attributes] : file.tags) {
    if (tag != "Piece" || !attributes.contains("Source")) continue;
    GridFile piece(path.parent_path() / attributes["Source"], most_bytes);
    add_piece(piece, names, grid);
  }
  if (grid.cells.empty()) file.fail("it has no cells");
  return grid;
}

}  // namespace sheaf::formats
