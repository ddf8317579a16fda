// The shapefiles that go with SaTScan's tables.

#include <algorithm>
#include <set>

#include "sheaf/formats/geojson/detail/geo_shapes.hpp"
#include "sheaf/formats/satscan/detail/dbase.hpp"
#include "sheaf/formats/scan/detail/results.hpp"

namespace sheaf::formats::detail {
namespace {

/// A cluster of one point becomes a small circle, so that a map shows it. So does one along a
/// network, which has no outline.
Shape shape_of(const ScanInput& input, const ScanCluster& cluster) {
  if (cluster.everywhere) return {};
  const std::array<double, 2> center = input.on_map(input.center(cluster));
  if (cluster.shape != 1 && cluster.radius > 0)
    return {ellipse_ring(center, cluster.radius, cluster.shape, cluster.angle)};
  const double least = input.data.geographic ? 100 : 1e-6;
  const bool round = cluster.radius > 0 && input.data.network.empty();
  Shape rings;
  for (const GeoPolygon& polygon :
       circle_polygons(center, round ? cluster.radius : least, input.sphere_radius()))
    rings.insert(rings.end(), polygon.begin(), polygon.end());
  return rings;
}

std::vector<Shape> cluster_outlines(const SatscanRun& run) {
  std::vector<Shape> shapes;
  shapes.reserve(run.result.clusters.size());
  for (const ScanCluster& cluster : run.result.clusters)
    shapes.push_back(shape_of(run.input, cluster));
  return shapes;
}

std::array<double, 2> place_of(const ScanInput& input, int location) {
  return input.on_map(input.data.locations[location].point);
}

std::vector<Shape> member_points(const SatscanRun& run) {
  std::vector<Shape> shapes;
  for (const ScanCluster& cluster : run.result.clusters) {
    for (const int member : cluster.members) shapes.push_back({{place_of(run.input, member)}});
  }
  return shapes;
}

/// For each cluster in turn, a line for every link between two of its members, however often the
/// network lists it.
std::vector<Shape> cluster_edges(const SatscanRun& run) {
  const ScanData& data = run.input.data;
  std::vector<std::set<int>> later_ends(data.locations.size());
  for (const ScanLink& link : data.network)
    later_ends[std::min(link.from, link.to)].insert(std::max(link.from, link.to));
  std::vector<const ScanCluster*> last_holder(data.locations.size());
  std::vector<Shape> shapes;
  for (const ScanCluster& cluster : run.result.clusters) {
    for (const int member : cluster.members) last_holder[member] = &cluster;
    for (const int from : cluster.members) {
      for (const int to : later_ends[from]) {
        if (last_holder[to] == &cluster)
          shapes.push_back({{place_of(run.input, from), place_of(run.input, to)}});
      }
    }
  }
  return shapes;
}

void add_shapefile(const SatscanRun& run, const std::vector<Shape>& shapes, ShapeType type,
                   const std::string& stem, std::vector<ResultFile>& files) {
  auto [main, index] = shapefile(shapes, type);
  files.push_back({stem + ".shp", std::move(main)});
  files.push_back({stem + ".shx", std::move(index)});
  if (!run.input.data.geographic) return;
  files.push_back(
      {stem + ".prj",
       R"(GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],)"
       R"(PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]])"});
}

}  // namespace

void add_satscan_shapes(const SatscanRun& run, SatscanTable table, const std::string& stem,
                        std::vector<ResultFile>& files) {
  if (table == SatscanTable::members)
    add_shapefile(run, member_points(run), ShapeType::point, stem, files);
  if (table != SatscanTable::clusters) return;
  add_shapefile(run, cluster_outlines(run), ShapeType::polygon, stem, files);
  if (!run.input.data.network.empty())  // SaTScan gives the edges no table
    add_shapefile(run, cluster_edges(run), ShapeType::line, stem + ".edges", files);
}

}  // namespace sheaf::formats::detail
