#pragma once

// The places that tracks are searched for. Angles are degrees, and distances metres along the
// Earth's surface.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sheaf/solvers/data_error.hpp"
#include "sheaf/solvers/note.hpp"

namespace sheaf {

namespace detail {
struct TargetIndex;
}

inline constexpr double earth_radius = 6371008.8;

struct TrackTarget {
  double latitude = 0;
  double longitude = 0;
  double radius = 0;
};

/// A point or a target that is not a place, or whose radius is not one.
class TrackRowError : public DataError {
 public:
  TrackRowError(std::int64_t row, const std::string& cause) : DataError("places", {row}, cause) {}

  [[nodiscard]] std::int64_t row() const { return position()[0]; }  ///< From 0.
};

struct TrackPlace {
  double latitude = 0;
  double longitude = 0;

  bool operator==(const TrackPlace&) const = default;
};

/// One target of any number of parts. It holds what lies in a polygon, on its boundary, or within
/// `radius` of a point or a line. Edges are straight in longitude and latitude.
struct TrackShape {
  using Line = std::vector<TrackPlace>;
  /// An outline and then its holes, in either winding. A ring need not repeat its first place.
  using Polygon = std::vector<Line>;

  std::string name;  ///< For notes and errors.
  std::vector<TrackPlace> points;
  std::vector<Line> lines;
  std::vector<Polygon> polygons;
  double radius = 0;
};

/// Shapes that are checked and indexed once, for any number of searches. Copies share their data,
/// and a store keeps those of its last search in its space.
class TrackShapes {
 public:
  TrackShapes() = default;
  /// Throws TrackRowError for the first bad shape, and std::length_error if they do not fit.
  explicit TrackShapes(std::vector<TrackShape> shapes);

  [[nodiscard]] bool empty() const { return shapes().empty(); }
  [[nodiscard]] std::span<const TrackShape> shapes() const;
  /// For each shape, the mean of its vertices, and its radius.
  [[nodiscard]] std::span<const TrackTarget> centres() const;
  [[nodiscard]] Notes notes() const;
  [[nodiscard]] std::shared_ptr<const detail::TargetIndex> index() const;

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

}  // namespace sheaf
