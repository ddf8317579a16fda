#include "sheaf/formats/mesh_file.hpp"

#include <regex>

#include <fmt/format.h>

#include "sheaf/formats/deck.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/kernels/ranks/detail/ghosts.hpp"

namespace sheaf::formats {
namespace {

namespace fs = std::filesystem;

MeshPart part_from(GmshMesh gmsh) {
  MeshPart part{{.points = std::move(gmsh.points)}, std::move(gmsh.node_tags)};
  Mesh& mesh = part.mesh;
  for (GmshGroup& group : gmsh.groups)
    mesh.groups.push_back({group.dimension, group.number, std::move(group.name)});
  for (GmshBlock& block : gmsh.blocks) {
    mesh.blocks.push_back({static_cast<Element>(block.type), std::move(block.nodes),
                           std::move(block.groups), std::move(block.tags)});
  }
  for (const GmshPeriodic& side : gmsh.periodic)
    mesh.periodic.push_back({side.motion, side.low, side.high});
  return part;
}

void keep_used_nodes(MeshPart& part) {
  std::vector<int> numbers(part.node_tags.size(), -1);
  std::vector<double> points;
  std::vector<std::int64_t> tags;
  for (CellBlock& block : part.mesh.blocks) {
    for (int& node : block.nodes) {
      if (numbers[node] < 0) {
        numbers[node] = static_cast<int>(tags.size());
        tags.push_back(part.node_tags[node]);
        std::copy_n(&part.mesh.points[std::size_t{3} * node], 3, std::back_inserter(points));
      }
      node = numbers[node];
    }
  }
  part.mesh.points = std::move(points);
  part.node_tags = std::move(tags);
}

bool is_one_part(const GmshMesh& gmsh) {
  return gmsh.partitions > 1 && gmsh.listed_partitions == 1;
}

/// Of a mesh that Gmsh saved as a file for each part.
fs::path file_of_part(const fs::path& any, int part, int parts) {
  const std::string name = any.filename().string();
  std::smatch match;
  const bool numbered = std::regex_match(name, match, std::regex(R"((.*_)\d+(\.[^_]*))"));
  fs::path file = any.parent_path() / fmt::format("{}{}{}", numbered ? match.str(1) : "NAME_", part,
                                                  numbered ? match.str(2) : ".msh");
  if (!numbered || !fs::exists(file))
    throw InputError(any, 0,
                     fmt::format("this is one of {} parts of a mesh, and {} is not beside it",
                                 parts, file.filename().string()));
  return file;
}

/// Those that the options keep, joined. Adds their checksums.
std::vector<MeshPart> read_parts(const fs::path& any, int count, const GmshReadOptions& options,
                                 std::vector<Checksum>& checksums) {
  std::vector<MeshPart> parts;
  for (int k = 1; k <= count; ++k) {
    const fs::path file = file_of_part(any, k, count);
    if (!options.keeps(k, count)) continue;
    GmshMesh gmsh = read_gmsh(file, {options.most_bytes, options.progress});
    if (gmsh.partitions != count || gmsh.listed_partitions > 1)
      throw InputError(
          file, 0,
          fmt::format("this is not one of the {} parts of {}", count, any.filename().string()));
    checksums.push_back(gmsh.checksum);
    parts.push_back(part_from(std::move(gmsh)));
  }
  return parts;
}

FileChecksums named(const fs::path& any, const std::vector<Checksum>& checksums) {
  FileChecksums others;
  const auto count = static_cast<int>(checksums.size());
  for (int k = 1; k <= count; ++k) {
    if (fs::path file = file_of_part(any, k, count); file != any)
      others.emplace_back(std::move(file), checksums[k - 1]);
  }
  return others;
}

MeshPart joined(std::vector<MeshPart> parts) {
  std::vector<std::int64_t> tags;
  for (const MeshPart& part : parts)
    tags.insert(tags.end(), part.node_tags.begin(), part.node_tags.end());
  sheaf::detail::sort_and_drop_repeats(tags);
  return {join_parts(std::move(parts)), std::move(tags)};
}

}  // namespace

MeshFile read_mesh(const fs::path& path, const GmshReadOptions& options) {
  if (is_deck(path)) return read_deck_mesh(path, options);
  GmshMesh gmsh = read_gmsh(path, options);
  MeshFile read{.checksum = gmsh.checksum};
  std::vector<Checksum> checksums;
  read.mesh = is_one_part(gmsh) ? join_parts(read_parts(path, gmsh.partitions, options, checksums))
                                : part_from(std::move(gmsh)).mesh;
  read.other_parts = named(path, checksums);
  read.notes = drop_unused_nodes(read.mesh);
  return read;
}

std::optional<MeshPartFile> read_mesh_part(const fs::path& path, const Communicator& ranks,
                                           const GmshReadOptions& options) {
  const GmshReadOptions own{options.most_bytes, options.progress, ranks.rank(), ranks.size()};
  GmshMesh gmsh = read_gmsh(path, own);
  const int count = gmsh.partitions;
  if (count < ranks.size()) return {};
  MeshPartFile read{.checksum = gmsh.checksum};
  if (is_one_part(gmsh)) {
    gmsh = {};
    std::vector<Checksum> checksums;
    read.part = joined(read_parts(path, count, own, checksums));
    read.other_parts = named(path, sheaf::detail::gathered(ranks, std::move(checksums)));
  } else {
    if (gmsh.listed_partitions < count) return {};
    read.part = part_from(std::move(gmsh));
  }
  keep_used_nodes(read.part);
  return read;
}

Notes drop_unused_nodes(Mesh& mesh) {
  const std::int64_t listed = mesh.nodes();
  remove_unused_nodes(mesh);
  if (mesh.nodes() == listed) return {};
  return {{"unused_nodes", std::to_string(listed - mesh.nodes()) +
                               " nodes are in no cell of the body, and are left out"}};
}

}  // namespace sheaf::formats
