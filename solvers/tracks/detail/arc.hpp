#pragma once

// Great-circle arcs between the points of a track.

#include "sheaf/kernels/sphere/detail/sphere.hpp"
#include "sheaf/solvers/tracks/detail/geo_box.hpp"

namespace sheaf::detail {

KOKKOS_FORCEINLINE_FUNCTION double inner(const SpherePoint& a, const SpherePoint& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

/// a + times b
KOKKOS_FORCEINLINE_FUNCTION SpherePoint plus(const SpherePoint& a, double times,
                                             const SpherePoint& b) {
  return {a.x + times * b.x, a.y + times * b.y, a.z + times * b.z, 0};
}

KOKKOS_FORCEINLINE_FUNCTION SpherePoint times(double factor, const SpherePoint& a) {
  return {factor * a.x, factor * a.y, factor * a.z, 0};
}

KOKKOS_FORCEINLINE_FUNCTION SpherePoint cross(const SpherePoint& a, const SpherePoint& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x, 0};
}

/// Zero stays zero.
KOKKOS_FORCEINLINE_FUNCTION SpherePoint unit(const SpherePoint& a) {
  const double square = inner(a, a);
  return times(square > 0 ? 1 / Kokkos::sqrt(square) : 0, a);
}

/// The chord to the antipode keeps the digits that an arcsine would lose far away.
KOKKOS_FORCEINLINE_FUNCTION double metres_between(const SpherePoint& a, const SpherePoint& b) {
  const double far2 = squared_length(a.x + b.x, a.y + b.y, a.z + b.z);
  return 2 * earth_radius * Kokkos::atan(Kokkos::sqrt(squared_chord(a, b) / far2));
}

/// The greatest squared chord between places that count as at most this far apart.
KOKKOS_INLINE_FUNCTION double squared_chord_of(double metres) {
  const double half_angle = (metres + distance_tie) / (2 * earth_radius);
  return half_angle >= std::numbers::pi / 2 ? 5
                                            : 4 * Kokkos::sin(half_angle) * Kokkos::sin(half_angle);
}

/// A Capsule, ready for kernels.
struct RoundPart {
  SpherePoint start;  ///< w is the radius in metres.
  SpherePoint step;   ///< To the other end, and 0 for a point. w is squared_chord_of the radius.

  /// So short an arc has its nearest point above that of its chord.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION SpherePoint nearest_to(const SpherePoint& place) const {
    const double square = inner(step, step);
    const double along = inner(plus(place, -1, start), step);
    if (along <= 0) return start;
    return unit(plus(start, along >= square ? 1 : along / square, step));
  }
};

/// Places on it are given by the fraction of the way.
struct Arc {
  SpherePoint start;
  SpherePoint heading;
  double angle;

  KOKKOS_FUNCTION Arc(const SpherePoint& from, const SpherePoint& to) : start(from) {
    const SpherePoint chord = plus(to, -1, from);
    heading = unit(plus(chord, -inner(chord, from), from));
    angle = metres_between(from, to) * (1 / earth_radius);
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION SpherePoint at(double fraction) const {
    const SineCosine way = of_degrees(fraction * angle * degrees_per_radian);
    return plus(times(way.cosine, start), way.sine, heading);
  }

  /// A place on it, and the direction of travel there.
  struct Pose {
    SpherePoint place;
    SpherePoint heading;
  };

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Pose pose_at(double fraction) const {
    const SineCosine way = of_degrees(fraction * angle * degrees_per_radian);
    return {plus(times(way.cosine, start), way.sine, heading),
            plus(times(way.cosine, heading), -way.sine, start)};
  }

  /// Calls found(fraction) wherever it may enter the part, leave it or be nearest to it, between
  /// two poses and perhaps elsewhere. For a line, the poses are close together.
  template <class Found>
  KOKKOS_FORCEINLINE_FUNCTION void events(const RoundPart& part, bool is_line, const Pose& from,
                                          const Pose& to, const Found& found) const {
    constexpr double pi = std::numbers::pi;
    const auto either_side = [&](double middle, double half_angle) {
      for (int sign = -1; sign <= 1; sign += 2) {
        const double way = middle + sign * half_angle;
        found((way < 0 ? way + 2 * pi : way) / angle);
      }
    };
    const SpherePoint left = cross(start, heading);
    const double reach2 = part.step.w;
    for (int end = 0; end < (is_line ? 2 : 1); ++end) {
      const SpherePoint centre = plus(part.start, end, part.step);
      const SpherePoint first = plus(centre, -1, from.place);
      const SpherePoint last = plus(centre, -1, to.place);
      if ((inner(first, first) <= reach2) == (inner(last, last) <= reach2) &&
          inner(first, from.heading) * inner(last, to.heading) > 0)
        continue;  // it only nears the centre, or only leaves it, on one side of the radius
      const SpherePoint offset = plus(centre, -1, start);
      const double ahead = inner(offset, heading);
      const double below = inner(centre, start);
      const double aside = inner(offset, left);
      // Pythagoras on the sphere, in squared chords, which keep the digits of small angles.
      const double cosine = Kokkos::sqrt(ahead * ahead + below * below);
      const double room = reach2 - 2 * aside * aside / (1 + cosine);
      if (room < 0) continue;
      const double nearest = Kokkos::atan2(ahead, below);
      found(nearest / angle);
      if (room < 4 * cosine)
        either_side(nearest, 2 * Kokkos::asin(Kokkos::sqrt(room / cosine) / 2));
    }
    if (!is_line) return;
    const double square = inner(part.step, part.step);
    const double margin = square * (0.01 + reach2);
    const double along_from = inner(plus(from.place, -1, part.start), part.step);
    const double along_to = inner(plus(to.place, -1, part.start), part.step);
    if (greater(along_from, along_to) < -margin || lesser(along_from, along_to) > square + margin)
      return;  // it is never beside the line
    // The line's own great circle, and the small circles on each side of it.
    const SpherePoint normal = unit(cross(part.start, part.step));
    const double x = inner(plus(start, -1, part.start), normal);
    const double y = inner(heading, normal);
    const double height = Kokkos::sqrt(x * x + y * y);
    const double width = reach2 < 2 ? Kokkos::sqrt(reach2 * (1 - reach2 / 4)) : 1;
    const double highest = Kokkos::atan2(y, x);
    for (int sign = -1; sign <= 1; ++sign) {
      if (Kokkos::abs(sign * width) < height)
        either_side(highest, Kokkos::acos(sign * width / height));
    }
  }
};

KOKKOS_INLINE_FUNCTION TrackPlace place_of(const SpherePoint& p) {
  return {Kokkos::atan2(p.z, Kokkos::sqrt(p.x * p.x + p.y * p.y)) * degrees_per_radian,
          Kokkos::atan2(p.y, p.x) * degrees_per_radian};
}

}  // namespace sheaf::detail
