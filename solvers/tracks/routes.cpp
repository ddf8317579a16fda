#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "sheaf/kernels/host/detail/triples.hpp"
#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/tracks/tracks.hpp"

namespace sheaf {
namespace {

constexpr double pi = std::numbers::pi;
constexpr double degrees = detail::degrees_per_radian;

using detail::dot;
using detail::Triple;

/// A place on the unit sphere, and a heading there.
struct Walker {
  Triple place;
  Triple heading;

  void turn(double cosine, double sine) {
    const Triple left = detail::cross(place, heading);
    for (int d = 0; d < 3; ++d) heading[d] = cosine * heading[d] + sine * left[d];
  }

  void advance(double cosine, double sine) {
    const Triple from = place;
    for (int d = 0; d < 3; ++d) {
      place[d] = cosine * from[d] + sine * heading[d];
      heading[d] = cosine * heading[d] - sine * from[d];
    }
  }

  /// Rounding bends the pair, and long strides multiply the fault until it overflows.
  void straighten() {
    const double skew = dot(place, heading);
    if (std::abs(dot(place, place) - 1) + std::abs(dot(heading, heading) - 1) + std::abs(skew) <
        1e-10)
      return;
    for (int d = 0; d < 3; ++d) heading[d] -= skew * place[d];
    for (Triple* each : {&place, &heading}) {
      const double length = std::sqrt(dot(*each, *each));
      for (double& x : *each) x /= length;
    }
  }
};

/// The standard fixes the generator's bits, but not a distribution's use of them.
double uniform(std::mt19937_64& random) {
  return static_cast<double>(static_cast<std::int64_t>(random() >> 11U)) * 0x1p-53;
}

Walker start_route(const TrackRoutes& routes, std::mt19937_64& random) {
  const double north = routes.center[0] / degrees;
  const double east = routes.center[1] / degrees;
  Walker walker{
      {std::cos(north) * std::cos(east), std::cos(north) * std::sin(east), std::sin(north)},
      {-std::sin(east), std::cos(east), 0}};
  const auto turn_anywhere = [&] {
    const double angle = 2 * pi * uniform(random);
    walker.turn(std::cos(angle), std::sin(angle));
  };
  turn_anywhere();
  const double angle = 2 * std::asin(std::sqrt(uniform(random)) *
                                     std::sin(std::min(routes.spread / earth_radius, pi) / 2));
  walker.advance(std::cos(angle), std::sin(angle));
  turn_anywhere();
  return walker;
}

void check(const TrackRoutes& routes) {
  using detail::require;
  require(routes.points > 0 && routes.tracks > 0, "routes need a point and a track");
  require(detail::is_place(routes.center[0], routes.center[1]),
          "the centre is not a latitude and a longitude");
  require(routes.spread >= 0 && routes.speed >= 0 && routes.interval > 0,
          "the spread and the speed must not be negative, and the interval must be positive");
  require(routes.speed < 1e9, "the speed must be below the limit of 1e9 metres a second");
  const double steps = std::ceil(static_cast<double>(routes.points) / routes.tracks);
  const double length = steps * static_cast<double>(routes.interval);
  require(routes.start > TrackPoints::no_time && length < 9.2e18 &&
              static_cast<double>(routes.start) + length < 9.2e18,
          "the routes would end after the year 2261");
  static_cast<void>(plan_tracks(Space::openmp, routes.points, routes.communicator));
}

}  // namespace

TrackPoints make_routes(const TrackRoutes& routes) {
  check(routes);
  TrackPoints points;
  const int rank = routes.communicator.rank();
  const int ranks = routes.communicator.size();
  const std::int64_t own = (routes.points + ranks - 1 - rank) / ranks;
  points.latitude.resize(own);
  points.longitude.resize(own);
  points.time.resize(own);
  points.track.resize(own);
  points.number.resize(ranks > 1 ? own : 0);
  for (std::size_t i = 0; i < points.number.size(); ++i)
    points.number[i] = static_cast<std::uint32_t>(i * ranks + rank);
  const double stride = routes.speed * static_cast<double>(routes.interval) * 1e-9 / earth_radius;
  const double cosine = std::cos(stride);
  const double sine = std::sin(stride);
  const std::int64_t tracks = std::min<std::int64_t>(routes.tracks, routes.points);
  constexpr std::int64_t fleet = 32;  // tracks that share a generator, and write side by side
#pragma omp parallel for schedule(dynamic)
  for (std::int64_t first = 0; first < tracks; first += fleet) {
    std::mt19937_64 random(routes.seed * 0x9e3779b97f4a7c15ULL + first);
    std::array<Walker, fleet> walkers{};
    const std::int64_t size = std::min(fleet, tracks - first);
    for (std::int64_t k = 0; k < size; ++k) walkers[k] = start_route(routes, random);
    for (std::int64_t step = 0, at = first; at < routes.points; ++step, at += tracks) {
      // Every rank walks all the routes, which is quick, and places only its own points.
      const std::int64_t walking = std::min(size, routes.points - at);
      std::int64_t i = (at + ranks - 1 - rank) / ranks;
      for (std::int64_t k = i * ranks + rank - at; k < walking; k += ranks, ++i) {
        const auto [x, y, z] = walkers[k].place;
        points.latitude[i] =
            std::clamp(degrees * std::atan2(z, std::sqrt(x * x + y * y)), -90.0, 90.0);
        points.longitude[i] = degrees * std::atan2(y, x);
        points.time[i] =
            routes.start + step * routes.interval + routes.interval / tracks * (first + k);
        points.track[i] = static_cast<std::int32_t>(first + k);
      }
      for (std::int64_t k = 0; k < walking; ++k) {
        Walker& walker = walkers[k];
        const double half = 0.2 * (uniform(random) - 0.5);  // the tangent of half the turn
        walker.turn((1 - half * half) / (1 + half * half), 2 * half / (1 + half * half));
        walker.advance(cosine, sine);
      }
      for (std::int64_t k = 0; k < walking && step % 64 == 63; ++k) walkers[k].straighten();
    }
  }
  return points;
}

}  // namespace sheaf
