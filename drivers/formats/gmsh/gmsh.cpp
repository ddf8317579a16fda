#include "sheaf/formats/gmsh.hpp"

#include <climits>
#include <set>

#include "sheaf/formats/detail/binary_kind.hpp"
#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/gmsh/detail/gmsh_builder.hpp"
#include "sheaf/formats/gmsh/detail/gmsh_cursor.hpp"
#include "sheaf/kernels/host/detail/first_touch.hpp"

namespace sheaf::formats {
namespace {

using namespace detail;

// Each bounds work that is done again for every later section or block.
constexpr int most_node_sections = 100;
constexpr int most_partitions = 1000000;
constexpr std::size_t most_groups = 256;
constexpr std::size_t most_periodic_sides = 1000;

class Parser {
 public:
  Parser(const std::filesystem::path& path, std::string_view content,
         const GmshReadOptions& options)
      : in_(path, content), options_(options) {}

  GmshMesh parse() && {
    for (std::string_view word = in_.word(); !word.empty(); word = in_.word()) {
      if (word.front() != '$') continue;  // Gmsh, too, passes over text between sections
      in_.section = word.substr(1);
      if (excerpt(in_.section) != "'" + in_.section + "'")
        in_.fail("a damaged section name, " + excerpt(word));
      in_.rest_of_line();
      read_section(lowered(in_.section));
      in_.end_section();
    }
    out_.mesh.listed_partitions = static_cast<int>(listed_.size());
    if (out_.mesh.partitions > 0) out_.mesh.node_tags = out_.node_tags;
    if (out_.mesh.blocks.empty() && listed_.empty())
      in_.fail("the file is truncated, or was saved before meshing: it has no $Elements");
    return std::move(out_).finish();
  }

 private:
  void read_section(const std::string& name) {
    if (name == "meshformat") return read_format();
    if (name == "physicalnames") return read_names();
    if (!among(name, {"entities", "partitionedentities", "nodes", "parametricnodes", "elements",
                      "periodic"}))
      return in_.skip_section();
    if (version_ == 0) in_.fail("$MeshFormat must come first");
    if (name == "periodic") return read_or_skip_periodic();
    if (name.ends_with("entities")) return read_entities(name != "entities");
    if (name == "elements") return version_ == 2 ? read_elements_2() : read_elements_4();
    if (++node_sections_ > most_node_sections)
      in_.fail("there are more $Nodes sections than the limit of 100");
    version_ == 2 ? read_nodes_2(name != "nodes") : read_nodes_4();
    if (out_.node_tags.size() >= INT_MAX)
      in_.fail("there are more nodes than the limit of 2147483646");
    if (const auto twice = out_.index_nodes())
      in_.fail(fmt::format("two nodes above this line have the tag {}", *twice));
  }

  void read_format() {
    const double version = in_.real();
    if (version != 4.1 && !(version >= 2 && version < 3)) {
      in_.fail(fmt::format("this is version {} of the format; save it as 4.1 or 2.2", version));
    }
    version_ = static_cast<int>(version);
    binary_ = in_.integer() != 0;
    const int width = in_.integer();
    in_.end_line();
    if (!binary_) return;
    in_.binary = in_.in_bytes = true;
    in_.wide = width == 8;
    if (in_.integer() != 1 || (width != 8 && (width != 4 || version_ == 2))) {
      in_.fail(
          "the binary data has another byte order or size, or its line ends were converted; save "
          "it as ASCII");
    }
  }

  void read_names() {
    const std::int64_t count = in_.count();
    in_.end_line();
    for (std::int64_t i = 0; i < count; ++i) {
      const int dimension = read_dimension();
      const int position = out_.group(dimension, in_.integer());
      const std::string_view rest = in_.rest_of_line();
      const std::size_t open = rest.find('"');
      if (open == rest.rfind('"'))
        in_.fail("expected a name in double quotes, but found " + excerpt(rest));
      out_.mesh.groups[position].name = rest.substr(open + 1, rest.rfind('"') - open - 1);
    }
  }

  int read_dimension() {
    const int dimension = in_.integer();
    if (dimension < 0 || dimension > 3)
      in_.fail(fmt::format("a dimension is from 0 to 3, not {}", dimension));
    return dimension;
  }

  void read_partitions() {
    const std::int64_t partitions = in_.size();
    if (partitions < 1 || partitions > most_partitions)
      in_.fail("the number of partitions must be from 1 to a million");
    out_.mesh.partitions = static_cast<int>(partitions);
    in_.end_line();
    const std::int64_t ghosts = in_.count();
    in_.end_line();
    for (std::int64_t k = 0; k < ghosts; ++k) {
      ghosts_.insert(in_.integer());
      in_.integer();
      in_.end_line();
    }
  }

  /// Its partition, or 0 if it only lies between partitions.
  int read_parent(int dimension) {
    const bool cut = read_dimension() != dimension;
    in_.integer();
    int first = 1;
    for (std::int64_t k = 0, count = in_.count(); k < count; ++k) {
      const int partition = in_.integer();
      if (partition < 1 || partition > out_.mesh.partitions)
        in_.fail(fmt::format("there is no partition {}", partition));
      if (k == 0) first = partition;
    }
    return cut ? 0 : first;
  }

  void read_entities(bool partitioned) {
    in_.binary = binary_;
    if (partitioned) read_partitions();
    const std::array counts{in_.count(), in_.count(), in_.count(), in_.count()};
    in_.end_line();
    for (int dimension = 0; dimension < 4; ++dimension) {
      for (std::int64_t i = 0; i < counts[dimension]; ++i) {
        Entity& entity = entities_[{dimension, in_.integer()}];
        if (partitioned) entity.partition = read_parent(dimension);
        for (int k = 0; k < (dimension == 0 ? 3 : 6); ++k) in_.real();
        for (std::int64_t k = in_.count(); k > 0; --k) {
          const int number = std::abs(in_.integer());  // a sign only reverses the entity
          if (entity.partition > 0) entity.groups.push_back(out_.group(dimension, number));
        }
        if (entity.groups.size() > most_groups)
          in_.fail("the entity is in more physical groups than the limit of 256");
        for (std::int64_t k = dimension == 0 ? 0 : in_.count(); k > 0; --k) in_.integer();
        in_.end_line();
      }
    }
  }

  static void read_point(GmshCursor& in, double* point) {
    for (int d = 0; d < 3; ++d) {
      point[d] = in.real();
      if (!std::isfinite(point[d])) in.fail(fmt::format("a coordinate is {}", point[d]));
    }
  }

  /// Room for more rows at the end of a list, if the file can hold them.
  template <class T>
  T* extend(std::vector<T>& list, std::int64_t rows, int width) {
    if (rows > 1000) {
      sheaf::detail::resize_on_threads(list, list.size() + in_.checked_count(rows * width));
    } else {
      list.resize(list.size() + rows * width);
    }
    return list.data() + list.size() - rows * width;
  }

  /// Passes over the node's coordinates on its curve or surface.
  void end_node(int parameters) {
    for (int k = 0; k < parameters; ++k) in_.real();
    end_item();
  }

  void read_nodes_2(bool parametric) {
    const std::int64_t count = in_.count();
    in_.end_line();
    in_.binary = binary_;
    for (std::int64_t i = 0; i < count; ++i) {
      out_.node_tags.push_back(tag_2());
      read_point(in_, extend(out_.mesh.points, 1, 3));
      const int dimension = parametric ? read_dimension() : 0;
      if (parametric) in_.integer();  // the entity
      end_node(dimension < 3 ? dimension : 0);
    }
  }

  /// The number of blocks. The other three values repeat what the blocks say.
  std::int64_t read_header_4() {
    in_.binary = binary_;
    const std::int64_t blocks = in_.count();
    for (int k = 0; k < 3; ++k) in_.size();
    in_.end_line();
    return blocks;
  }

  void read_nodes_4() {
    for (std::int64_t blocks = read_header_4(); blocks > 0; --blocks) {
      const int dimension = read_dimension();
      in_.integer();
      const bool parametric = in_.integer() != 0;
      const std::int64_t count = in_.count();
      in_.end_line();
      std::int64_t* const tags = extend(out_.node_tags, count, 1);
      in_.rows(count, size_bytes(), [&](GmshCursor& in, std::int64_t row) {
        tags[row] = in.size();
        in.end_line();
      });
      const int parameters = parametric ? dimension : 0;
      double* const points = extend(out_.mesh.points, count, 3);
      in_.rows(count, std::int64_t{8} * (3 + parameters), [&](GmshCursor& in, std::int64_t row) {
        read_point(in, points + 3 * row);
        for (int k = 0; k < parameters; ++k) in.real();
        in.end_line();
      });
      show_progress();
    }
  }

  [[nodiscard]] std::int64_t size_bytes() const { return in_.wide ? 8 : 4; }

  const CellType& read_type() {
    const int number = in_.integer();
    const CellType* type = find_cell_type(number);
    if (type != nullptr) return *type;
    in_.fail(fmt::format("element type {} is not supported; use cells of order 1 or 2", number));
  }

  /// Few problems use it, and one that does is refused if the mesh has no periodic sides.
  void read_or_skip_periodic() {
    const GmshCursor start = in_;
    try {
      read_periodic();
      GmshCursor(in_).end_section();
    } catch (const InputError&) {
      out_.mesh.periodic.clear();
      in_ = start;
      in_.skip_section();
    }
  }

  /// Version 2 has it as text even in a binary file. Without a transform, the pairs give a shift.
  void read_periodic() {
    in_.binary = binary_ && version_ == 4;
    const std::int64_t links = in_.count();
    in_.end_line();
    for (std::int64_t link = 0; link < links; ++link) {
      for (int k = 0; k < 3; ++k) in_.integer();
      in_.end_line();
      const std::int64_t entries = version_ == 4 ? in_.count() : in_.skips_word("Affine") ? 16 : 0;
      GmshPeriodic side{{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}};
      for (std::int64_t k = 0; k < entries; ++k) {
        const double entry = in_.real();
        if (k < 12) side.motion[k] = entry;
      }
      in_.end_line();
      const std::int64_t pairs = in_.count();
      in_.end_line();
      for (std::int64_t pair = 0; pair < pairs; ++pair) {
        const std::array nodes{out_.node(in_.size()), out_.node(in_.size())};
        in_.end_line();
        // A file that keeps only the physical groups may still list other nodes here.
        for (int d = 0; d < 3 && nodes[0] >= 0 && nodes[1] >= 0; ++d) {
          const double x = out_.mesh.points[3 * std::int64_t{nodes[0]} + d];
          side.low[d] = std::min(side.low[d], x);
          side.high[d] = std::max(side.high[d], x);
          if (entries == 0)
            side.motion[4 * d + 3] = x - out_.mesh.points[3 * std::int64_t{nodes[1]} + d];
        }
      }
      add_periodic(side);
    }
  }

  /// The points, curves and surfaces of one side have the same transform.
  void add_periodic(const GmshPeriodic& side) {
    if (side.low[0] > side.high[0]) return;
    std::vector<GmshPeriodic>& all = out_.mesh.periodic;
    const auto same = std::ranges::find(all, side.motion, &GmshPeriodic::motion);
    if (same == all.end() && all.size() == most_periodic_sides)
      in_.fail("there are more periodic transforms than the limit of 1000");
    if (same == all.end()) return all.push_back(side);
    for (int d = 0; d < 3; ++d)
      same->low[d] = std::min(same->low[d], side.low[d]),
      same->high[d] = std::max(same->high[d], side.high[d]);
  }

  std::int64_t tag_2() { return binary_ ? in_.integer() : in_.size(); }

  void read_cell(GmshCursor& in, const CellType& type, std::int64_t tag, int* nodes) const {
    for (int a = 0; a < type.nodes; ++a) {
      const std::int64_t node = version_ == 2 && binary_ ? in.integer() : in.size();
      nodes[a] = out_.node(node);
      if (nodes[a] < 0)
        in.fail(fmt::format("element {} uses node {}, which is not among the nodes", tag, node));
    }
  }

  void read_elements_2() {
    const std::int64_t count = in_.count();
    in_.end_line();
    in_.binary = binary_;
    const CellType* type = nullptr;
    std::int64_t labels = 0;
    std::int64_t run = 0;  // binary elements come in runs under one header
    GmshBlock* block = nullptr;
    int block_group = 0;
    for (std::int64_t i = 0; i < count; ++i, --run) {
      while (binary_ && run == 0) {
        type = &read_type();
        run = in_.checked_count(in_.integer());
        labels = in_.checked_count(in_.integer());
      }
      const std::int64_t tag = tag_2();
      if (!binary_) {
        type = &read_type();
        labels = in_.count();
      }
      const int physical = labels > 0 ? std::abs(in_.integer()) : 0;
      for (std::int64_t k = 1; k < labels; ++k) in_.integer();
      if (block == nullptr || block->type != type->gmsh || physical != block_group) {
        block = &out_.block(type->gmsh, physical == 0
                                            ? std::vector<int>{}
                                            : std::vector{out_.group(type->dimension, physical)});
        block_group = physical;
      }
      block->tags.push_back(tag);
      read_cell(in_, *type, tag, extend(block->nodes, 1, type->nodes));
      end_item();
    }
  }

  void read_elements_4() {
    for (std::int64_t blocks = read_header_4(); blocks > 0; --blocks) {
      const int dimension = read_dimension();
      const int entity = in_.integer();
      const CellType& type = read_type();
      if (type.dimension != dimension)
        in_.fail(fmt::format("element type {} is not of dimension {}", type.gmsh, dimension));
      const std::int64_t count = in_.count();
      in_.end_line();
      GmshBlock dropped;
      GmshBlock& block = keeps(dimension, entity, count)
                             ? out_.block(type.gmsh, entities_[{dimension, entity}].groups)
                             : dropped;
      int* const nodes = extend(block.nodes, count, type.nodes);
      std::int64_t* const tags = extend(block.tags, count, 1);
      in_.rows(count, size_bytes() * (1 + type.nodes), [&](GmshCursor& in, std::int64_t row) {
        tags[row] = in.size();
        read_cell(in, type, tags[row], nodes + row * type.nodes);
        in.end_line();
      });
      show_progress();
    }
  }

  /// Ghost cells repeat those of another partition.
  bool keeps(int dimension, int tag, std::int64_t cells) {
    if (out_.mesh.partitions == 0) return true;
    if (!entities_.contains({dimension, tag}) && ghosts_.contains(tag)) return false;
    const int partition = entities_[{dimension, tag}].partition;
    if (partition == 0 || cells == 0) return false;
    if (dimension > highest_) listed_.clear(), highest_ = dimension;
    if (dimension == highest_) listed_.insert(partition);
    return options_.keeps(partition, out_.mesh.partitions);
  }

  void show_progress() const {
    if (options_.progress) options_.progress(in_.fraction());
  }

  void end_item() {
    in_.end_line();
    if (++items_ % 65536 == 0) show_progress();
  }

  struct Entity {
    std::vector<int> groups;
    int partition = 1;
  };

  GmshCursor in_;
  GmshBuilder out_;
  const GmshReadOptions& options_;
  int version_ = 0;
  int node_sections_ = 0;
  bool binary_ = false;
  std::int64_t items_ = 0;
  std::map<std::pair<int, int>, Entity> entities_;
  std::set<int> ghosts_;
  std::set<int> listed_;  ///< The partitions that have cells of the highest dimension.
  int highest_ = 0;
};

}  // namespace

GmshMesh read_gmsh(const std::filesystem::path& path, const GmshReadOptions& options) {
  FileReader file(path);
  std::error_code unknown;  // a pipe has no size
  const std::uintmax_t stored = std::filesystem::file_size(path, unknown);
  std::vector<char> bytes;
  if (!unknown && static_cast<double>(stored) <= options.most_bytes)
    sheaf::detail::reserve_large(bytes, stored + (1U << 24U));
  for (std::size_t step = 1U << 16U;; step = std::min<std::size_t>(2 * step, 1U << 24U)) {
    const std::size_t before = bytes.size();
    sheaf::detail::resize_on_threads(bytes, before + step);
    bytes.resize(before + file.read({bytes.data() + before, step}));
    const std::string_view content(bytes.data(), bytes.size());
    if (before == 0 && lowered(content).find("$meshformat") == std::string::npos) {
      throw InputError(path, 1,
                       "expected a Gmsh mesh, which starts with $MeshFormat, but found " +
                           detail::describe_start(content));
    }
    if (before == 0 && content.find('\n') == std::string::npos &&
        content.find('\r') != std::string::npos) {
      throw InputError(path, 1, "lines end in a bare carriage return; save them with LF or CRLF");
    }
    if (static_cast<double>(std::max<std::uintmax_t>(content.size(), unknown ? 0 : stored)) >
        options.most_bytes) {
      throw InputError(
          path, 0,
          fmt::format("too large for memory: it holds more than the limit of {:.0f} bytes",
                      options.most_bytes));
    }
    if (content.size() < before + step) break;
    if (options.progress) options.progress(0);
  }
  GmshMesh mesh = Parser(path, without_bom({bytes.data(), bytes.size()}), options).parse();
  mesh.checksum = file.checksum();
  return mesh;
}

bool is_partitioned(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  FileReader file(path);
  std::string start;
  constexpr std::size_t step = 1U << 20U;
  while (start.size() < 16 * step && start.find("\n$Nodes") == std::string::npos) {
    const std::size_t before = start.size();
    start.resize(before + step);
    if (file.read({start.data() + before, step}) < step) break;
  }
  return start.find("\n$PartitionedEntities") != std::string::npos;
}

}  // namespace sheaf::formats
