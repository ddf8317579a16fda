// Parts of a mesh that touch without sharing nodes: finding them, and joining them.

#include "sheaf/solvers/fem/detail/touching.hpp"

#include <algorithm>
#include <numeric>

#include "sheaf/solvers/fem/detail/mesh_limits.hpp"
#include "sheaf/solvers/fem/detail/node_tree.hpp"

namespace sheaf {
namespace detail {
namespace {

/// Nodes coincide if they are this share of the shortest edge apart.
constexpr double closeness = 1e-4;

double distance(const Point& a, const Point& b) { return length(minus(a, b)); }

struct Face {
  std::span<const int> nodes;
  int corners;
};

/// Nothing can touch a face in a plane of the body's bounding box, and a brick has no others.
std::vector<Face> inner_faces(const Mesh& mesh, const std::vector<CellBlock>& surface) {
  Bounds body;
  for (const CellBlock& block : surface) {
    for (const int node : block.nodes) body.add(point_of(mesh.points, node));
  }
  const int dimension = mesh.dimension();
  std::vector<Face> faces;
  for (const CellBlock& block : surface) {
    const Reference& element = reference(block.element);
    for (std::size_t first = 0; first < block.nodes.size(); first += element.size()) {
      const Face face{std::span(block.nodes).subspan(first, element.size()), element.corners};
      const Bounds own = bounds_of(mesh, face.nodes, 0);
      bool outermost = false;
      for (int d = 0; d < dimension; ++d)
        outermost = outermost || own.high[d] == body.low[d] || own.low[d] == body.high[d];
      if (!outermost) faces.push_back(face);
    }
  }
  return faces;
}

/// Between the corners of the cells, or of the faces, in these blocks.
double shortest_edge(const Mesh& mesh, const std::vector<CellBlock>& blocks) {
  double least = HUGE_VAL;
  for (const CellBlock& block : blocks) {
    const Reference& element = reference(block.element);
    for (std::size_t first = 0; first < block.nodes.size(); first += element.size()) {
      for (int a = 1; a < element.corners; ++a) {
        for (int b = 0; b < a; ++b) {
          least = std::min(least, distance(point_of(mesh.points, block.nodes[first + a]),
                                           point_of(mesh.points, block.nodes[first + b])));
        }
      }
    }
  }
  return least;
}

/// Whether p, which is within the face's bounds, lies on the flat face through its corners.
bool lies_on(const Mesh& mesh, const Face& face, const Point& p, double tolerance) {
  const auto corner = [&](int c) { return point_of(mesh.points, face.nodes[c % face.corners]); };
  const Point normal = face.corners == 2
                           ? cross(minus(corner(1), corner(0)), {0, 0, 1})
                           : cross(minus(corner(2), corner(0)), minus(corner(3), corner(1)));
  const double size = distance(normal, {});
  if (!(std::abs(dot(normal, minus(p, corner(0)))) <= tolerance * size)) return false;
  for (int c = 0; face.corners > 2 && c < face.corners; ++c) {
    const Point edge = minus(corner(c + 1), corner(c));
    if (dot(cross(edge, minus(p, corner(c))), normal) < -tolerance * size * distance(edge, {}))
      return false;
  }
  return true;
}

enum class Contact : std::uint8_t { none, on_face, on_node };

std::vector<Contact> find_contacts(const Mesh& mesh, const std::vector<Face>& faces,
                                   double tolerance) {
  std::vector<int> nodes;
  std::vector<bool> listed(mesh.nodes());
  for (const Face& face : faces) {
    for (const int node : face.nodes) {
      if (!listed[node]) nodes.push_back(node);
      listed[node] = true;
    }
  }
  const NodeTree tree(mesh, nodes);
  std::vector<Contact> contacts(mesh.nodes());
#pragma omp parallel for if (faces.size() > 4096)
  for (const Face& face : faces) {
    tree.search(bounds_of(mesh, face.nodes, tolerance), [&](int node, const Point& point) {
      if (std::ranges::count(face.nodes, node) > 0) return;
      const bool twin = std::ranges::any_of(face.nodes, [&](int own) {
        return distance(point, point_of(mesh.points, own)) <= tolerance;
      });
      if (!twin && !lies_on(mesh, face, point, tolerance)) return;
#pragma omp critical
      contacts[node] = std::max(contacts[node], twin ? Contact::on_node : Contact::on_face);
    });
  }
  return contacts;
}

}  // namespace

Notes notes_on_touching(const Mesh& mesh, const std::vector<CellBlock>& surface) {
  const std::vector<Face> faces = inner_faces(mesh, surface);
  if (faces.empty()) return {};
  const std::vector<Contact> contacts =
      find_contacts(mesh, faces, closeness * shortest_edge(mesh, surface));
  Notes notes;
  const auto note = [&](Contact kind, const char* code, const char* what, const char* cure) {
    const auto first = std::ranges::find(contacts, kind) - contacts.begin();
    if (first == std::ssize(contacts)) return;
    notes.push_back({code, "the mesh has " + std::to_string(std::ranges::count(contacts, kind)) +
                               what + ", the first at " +
                               describe_point(point_of(mesh.points, first), mesh.dimension()) +
                               ", so no heat or force passes there. Unless that is a crack, " +
                               cure});
  };
  note(Contact::on_node, "coincident_nodes", " coincident nodes that are not joined",
       "join them with 'merge_nodes: true' in 'mesh'");
  note(Contact::on_face, "hanging_nodes", " hanging nodes, which lie on another cell's face",
       "mesh the parts together, as Gmsh does after Coherence or BooleanFragments");
  return notes;
}

}  // namespace detail

std::int64_t merge_coincident_nodes(Mesh& mesh) {
  detail::check_indices(mesh);
  std::vector<int> kept(mesh.nodes());
  std::iota(kept.begin(), kept.end(), 0);
  const detail::NodeTree tree(mesh, kept);
  // Ten times what the note takes, which knows only the exterior edges.
  const double tolerance = 10 * detail::closeness * detail::shortest_edge(mesh, mesh.blocks);
  if (std::isinf(tolerance)) return 0;
  std::int64_t merged = 0;
  for (int node = 0; node < mesh.nodes(); ++node) {
    if (kept[node] != node) continue;
    tree.search(detail::bounds_of(mesh, {&node, 1}, tolerance), [&](int other, const auto&) {
      if (other <= node || kept[other] != other) return;
      kept[other] = node;
      ++merged;
    });
  }
  for (CellBlock& block : mesh.blocks) {
    for (int& node : block.nodes) node = kept[node];
  }
  remove_unused_nodes(mesh);
  return merged;
}

}  // namespace sheaf
