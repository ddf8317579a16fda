// *INITIAL CONDITIONS of stress and of plastic strain.

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail::deck {
namespace {

using namespace sheaf::detail;
using Tensor = std::array<double, 6>;

struct States {
  struct OfCell {
    int type = 0;
    std::vector<InitialState> at_points;
  };

  std::map<int, std::vector<Point>> points;        ///< By type.
  std::unordered_map<std::int64_t, OfCell> cells;  ///< By number.

  /// That of the nearest integration point.
  [[nodiscard]] InitialState at(std::int64_t number, const Point& place) const {
    const auto found = cells.find(number);
    if (found == cells.end()) return {};
    const std::vector<Point>& own = points.at(found->second.type);
    const auto nearest = std::ranges::min_element(
        own, {}, [&](const Point& point) { return length(minus(point, place)); });
    return found->second.at_points[nearest - own.begin()];
  }
};

/// A deck has the shears in the order 12, 13, 23, and Abaqus leaves out what an element lacks.
Tensor read_tensor(const Fields& fields, std::size_t first, bool sheet) {
  const auto at = [&](std::size_t k) { return fields.real(first + k); };
  if (sheet) return {at(0), at(1), 0, at(2), 0, 0};
  return {at(0), at(1), at(2), at(3), at(5), at(4)};
}

}  // namespace

void read_initial_states(const Geometry& geometry, Properties& properties) {
  const auto states = std::make_shared<States>();
  for (const auto& [card, instance] : geometry.cards) {
    const bool stress = card->get("TYPE") == "STRESS";
    if (card->keyword != "INITIALCONDITIONS" || (!stress && card->get("TYPE") != "PLASTICSTRAIN"))
      continue;
    for (const Line& line : card->lines) {
      const Fields fields(line);
      const bool by_point = fields.size() == 8 && !geometry.of_abaqus();
      if (!by_point &&
          (!stress || fields.size() > 7 || (!geometry.of_abaqus() && to_integer(fields.text(0)))))
        line.place.fail(
            fmt::format("expected an element, an integration point and six components{}",
                        stress ? "; or a set and its stresses" : ", in a deck without parts"));
      for (const int cell :
           geometry.find(geometry.elements, fields.name(0), instance, line.place)) {
        const ElementType& type = geometry.type_of(cell);
        if (properties.region_of[cell] < 0) line.place.fail("this element is in no *SOLID SECTION");
        Region& region = properties.regions[properties.region_of[cell]];
        if (by_point ? type.substituted : region.oriented)
          line.place.fail(by_point
                              ? "sheaf lacks the integration points of " + type.name + " elements"
                              : "sheaf lacks an initial stress along the axes of an *ORIENTATION");
        const int kind = geometry.cells[cell].type;
        if (!states->points.contains(kind)) states->points[kind] = integration_points(type);
        const auto count = static_cast<int>(states->points[kind].size());
        geometry.spend(30.0 * count, line.place);
        const int point = by_point ? fields.integer(1) : 1;
        if (point < 1 || point > count)
          line.place.fail(
              fmt::format("a {} element has the integration points 1 to {}", type.name, count));
        States::OfCell& own = states->cells[geometry.elements.numbers[cell]];
        own.type = kind;
        own.at_points.resize(count);
        const Tensor value =
            read_tensor(fields, by_point ? 2 : 1, !by_point && type.family == Family::plane_stress);
        for (int p = point - 1; p < (by_point ? point : count); ++p)
          (stress ? own.at_points[p].stress : own.at_points[p].strain) = value;
        if (!region.changes.empty())
          line.place.fail("sheaf lacks an initial state in a section that changes");
        if (!region.material.initial_by_cell)
          region.material.initial_by_cell = [states](std::int64_t number, const Point& place) {
            return states->at(number, place);
          };
      }
    }
  }
}

}  // namespace sheaf::formats::detail::deck
