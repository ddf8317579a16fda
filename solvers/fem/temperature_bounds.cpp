#include "sheaf/solvers/fem/detail/temperature_bounds.hpp"

#include <algorithm>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

void TemperatureBounds::Extremes::watch(Field& field) {
  const auto see = [this](std::span<const double> values) {
    for (const double value : values) low = std::min(low, value), high = std::max(high, value);
  };
  if (field.of_temperature) return see(std::array{-1.0, 1.0});  // it may heat or cool
  if (!field.function) return see({&field.constant, 1});
  field.function = [see, given = field.function](std::span<const double> points, double time,
                                                 std::span<double> values) {
    given(points, time, values);
    see(values);
  };
}

TemperatureBounds::TemperatureBounds(const FemProblem& given) : problem_(given) {
  if (!problem_.time || problem_.physics != Physics::heat) return;
  if (problem_.time->initial_nodal.empty()) levels_.watch(problem_.time->initial);
  for (const double value : problem_.time->initial_nodal)
    levels_.low = std::min(levels_.low, value), levels_.high = std::max(levels_.high, value);
  if (!problem_.nodal_loads.empty() || !problem_.equations.empty() || !problem_.springs.empty())
    heating_ = {-1, 1};
  for (Material& material : problem_.materials) {
    for (Field& source : material.source) heating_.watch(source);
  }
  for (Boundary& boundary : problem_.boundaries) {
    if (boundary.fixed[0]) levels_.watch(*boundary.fixed[0]);
    if (boundary.convection) levels_.watch(boundary.convection->ambient);
    if (boundary.radiation) levels_.watch(boundary.radiation->ambient);
    for (Field& flux : boundary.traction) heating_.watch(flux);
    for (Field& power : boundary.force) heating_.watch(power);
    for (Field& source : boundary.source) heating_.watch(source);
  }
}

void TemperatureBounds::observe(double lowest, double highest, double time,
                                const Communicator& comm) {
  std::array all{-lowest, highest, -levels_.low, levels_.high, -heating_.low, heating_.high};
  reduce_all(comm, Reduce::max, all);
  range_ = std::max({range_, all[0] + all[1], all[2] + all[3]});
  for (int side = 0; side < 2; ++side) {
    const double sign = side == 0 ? -1 : 1;
    const double reached = all[side];
    const double bound = all[2 + side];
    const bool driven = all[4 + side] > 0;
    if (!driven && reached - bound > worst_.size)
      worst_ = {reached - bound, sign * reached, sign * bound, time};
  }
}

Notes TemperatureBounds::notes() const {
  if (worst_.size <= std::max(0.005 * range_, 1e-12 * std::abs(worst_.bound))) return {};
  const TimeStepping& time = *problem_.time;
  double diffusivity = HUGE_VAL;
  for (const Material& material : problem_.materials)
    diffusivity = std::min(diffusivity, material.conductivity / material.heat_capacity);
  const bool plain = time.tolerance == 0 &&
                     std::ranges::all_of(problem_.materials,
                                         [](const Material& m) { return m.properties.empty(); });
  const std::string reach =
      plain ? "about " + describe_number(std::sqrt(6 * diffusivity * time.end / time.steps))
            : "only so far";
  const std::string ringing =
      time.theta < 1 ? "Either theta below 1 rings after a sudden change, or the" : "The";
  return {
      {"overshoot", "the temperature reaches " + describe_number(worst_.temperature) +
                        " at t = " + describe_number(worst_.time) + ", though it cannot pass " +
                        describe_number(worst_.bound) + ". " + ringing +
                        " step is too short for the mesh: heat spreads " + reach +
                        " in one step, and cells where it enters or leaves should be no thicker"}};
}

}  // namespace sheaf::detail
