// Each face is looked at from its lowest corner, where it is known by the corners after and before
// that one. Two cells on opposite sides of a face run round it in opposite directions.

#include "sheaf/kernels/detail/random.hpp"
#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/fem/detail/device_mesh.hpp"
#include "sheaf/solvers/fem/detail/mesh_spread.hpp"

namespace sheaf::detail {

/// A face seen from one of its corners; the others are positions in the cell.
struct FaceCorner {
  int face = -1;
  int after = 0;
  int before = 0;
  int opposite = 0;
};

struct ExteriorFace {
  int cell;
  int face;
  int outward;
};

template <class Exec>
struct FindFaces {
  static constexpr int corners = 8;

  Body body;
  Graph<Exec> around;
  const FaceCorner* table;  ///< (part, corner, one of up to four faces that meet there)
  const std::uint8_t* flags;
  int corner_count[most_kinds_of_cell];
  int* offsets;
  ExteriorFace* faces;  ///< Null while counting.

  /// Calls visit(cell, face, after, before) for the faces whose lowest corner is `node`.
  template <class Visit>
  KOKKOS_FUNCTION void for_each_face(int node, const Visit& visit) const {
    for (int k = around.offsets(node); k < around.offsets(node + 1); ++k) {
      const int cell = around.columns(k);
      const int part = body.part_of(cell);
      const int* nodes = body.parts[part][cell];
      int corner = -1;
      for (int a = 0; a < corner_count[part]; ++a) corner = nodes[a] == node ? a : corner;
      for (int f = 0; corner >= 0 && f < 4; ++f) {
        const FaceCorner& seen = table[(part * corners + corner) * 4 + f];
        if (seen.face < 0) break;
        const int after = nodes[seen.after];
        const int before = nodes[seen.before];
        if (Kokkos::min(Kokkos::min(after, before), nodes[seen.opposite]) < node) continue;
        const bool mirrored = (flags[cell] & mirrored_cell) != 0;
        visit(cell, seen.face, mirrored ? before : after, mirrored ? after : before);
      }
    }
  }

  KOKKOS_FUNCTION void operator()(std::int64_t at, int& overlapping) const {
    const auto node = static_cast<int>(at);
    if (faces == nullptr) {
      // Inside the body all faces pair off, and this sum shows it without comparing them.
      std::uint64_t balance = 0;
      for_each_face(node, [&](int, int, std::uint64_t after, std::uint64_t before) {
        balance += mix(after << 32U | before) - mix(before << 32U | after);
      });
      offsets[node] = 0;
      if (balance == 0) return;
    } else if (offsets[node] == offsets[node + 1]) {
      return;
    }
    int count = 0;
    for_each_face(node, [&](int cell, int face, int after, int before) {
      bool shared = false;
      for_each_face(node, [&](int other, int, int other_after, int other_before) {
        shared = shared || (other_after == before && other_before == after);
        if (other < cell && other_after == after && other_before == before)
          overlapping = Kokkos::min(overlapping, cell);
      });
      if (shared) return;
      if (faces != nullptr)
        faces[offsets[node] + count] = {cell, face, (flags[cell] & mirrored_cell) != 0 ? -1 : 1};
      ++count;
    });
    if (faces == nullptr) offsets[node] = count;
  }
};

inline std::vector<FaceCorner> face_corners(const std::vector<Cells>& parts) {
  std::vector<FaceCorner> table(parts.size() * 8 * 4);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const Reference& element = reference(parts[part].element);
    std::array<int, 8> used{};
    for (int f = 0; f < std::ssize(element.faces); ++f) {
      const std::vector<int>& nodes = element.faces[f].nodes;
      const int n = reference(element.faces[f].element).corners;
      for (int c = 0; c < n; ++c) {
        // An edge's two directions are told apart by which end is the corner itself.
        table[(part * 8 + nodes[c]) * 4 + used[nodes[c]]++] =
            n == 2 ? FaceCorner{f, nodes[1], nodes[0], nodes[c]}
                   : FaceCorner{f, nodes[(c + 1) % n], nodes[(c + n - 1) % n], nodes[(c + 2) % n]};
      }
    }
  }
  return table;
}

template <class Exec>
std::vector<Patch> exterior_faces(const DeviceMesh<Exec>& mesh, const Graph<Exec>& around) {
  const Exec& exec = mesh.exec;
  const auto table = upload(exec, "sheaf::Mesh::face_corners", face_corners(mesh.parts));
  const auto offsets = allocate<int>(exec, "sheaf::Mesh::face_offsets", mesh.node_count + 1);
  FindFaces<Exec> find{Body(mesh.parts), around, table.data(), mesh.flags.data(), {},
                       offsets.data(),   nullptr};
  for (std::size_t p = 0; p < mesh.parts.size(); ++p)
    find.corner_count[p] = reference(mesh.parts[p].element).corners;
  const Range<Exec> nodes(exec, 0, mesh.node_count);
  int overlapping = 0;
  Kokkos::parallel_reduce("sheaf::Mesh::count_faces", nodes, find, Kokkos::Min<int>(overlapping));
  if (overlapping < mesh.cell_count)
    mesh.fail_at(overlapping, "is tangled: it overlaps a cell that shares a face with it");
  const auto faces =
      allocate<ExteriorFace>(exec, "sheaf::Mesh::faces", counts_to_offsets(exec, offsets));
  find.faces = faces.data();
  Kokkos::parallel_reduce("sheaf::Mesh::list_faces", nodes, find, Kokkos::Min<int>(overlapping));

  std::map<std::pair<Element, int>, std::vector<int>> kinds;
  std::map<int, const CellBlock*> by_first_cell;
  for (std::size_t b = 0; b < mesh.blocks.size(); ++b) {
    if (mesh.blocks[b].count > 0) by_first_cell[mesh.blocks[b].first] = &mesh.host.blocks[b];
  }
  for (const ExteriorFace& found : download(exec, faces)) {
    const auto [first, block] = *std::prev(by_first_cell.upper_bound(found.cell));
    const int cell = found.cell - first;
    const Reference& element = reference(block->element);
    const ReferenceFace& face = element.faces[found.face];
    std::vector<int>& list = kinds[{face.element, found.outward}];
    for (const int a : face.nodes)
      list.push_back(block->nodes[std::int64_t{cell} * element.size() + a]);
  }
  std::vector<Patch> surface;
  surface.reserve(kinds.size());
  for (auto& [kind, list] : kinds) surface.push_back({kind.first, std::move(list), kind.second});
  return surface;
}

template <class Exec>
std::vector<Patch> exterior_faces_on(const Exec& exec, const Mesh& mesh) {
  std::vector<int> in_body;
  in_body.reserve(mesh.blocks.size());
  for (const CellBlock& block : mesh.blocks)
    in_body.push_back(!block.nodes.empty() && dimension_of(block.element) == mesh.dimension() ? 0
                                                                                              : -1);
  const DeviceMesh<Exec> there(exec, mesh, in_body);
  return exterior_faces(there, cells_around_nodes(there));
}

template std::vector<Patch> exterior_faces_on(const Instance&, const Mesh&);
template std::vector<Patch> exterior_faces(const DeviceMesh<Instance>&, const Graph<Instance>&);

}  // namespace sheaf::detail
