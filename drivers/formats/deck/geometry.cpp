#include <numbers>

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/detail/cell_types.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/kernels/ranks/detail/ghosts.hpp"

namespace sheaf::formats::detail::deck {

using namespace sheaf::detail;

namespace {

constexpr std::size_t most_instances = 100000;

Instance read_instance(const Card& card) {
  Instance instance{card.need("NAME")};
  const Fields shift = card.fields(0);
  const Fields turn = card.fields(shift.size() > 3 ? 0 : 1);
  if (shift.size() <= 3) instance.shift = {shift.real(0), shift.real(1), shift.real(2)};
  instance.angle = turn.real(6) * std::numbers::pi / 180;
  if (instance.angle == 0) return instance;
  const Point from{turn.real(0), turn.real(1), turn.real(2)};
  const Point along = minus({turn.real(3), turn.real(4), turn.real(5)}, from);
  if (!(length(along) > 0)) turn.place.fail("the two points of the axis are the same");
  instance.axis = {from, unit(along)};
  return instance;
}

}  // namespace

Point Instance::turned(const Point& direction) const {
  if (angle == 0) return direction;
  const Point across = cross(axis.direction, direction);
  return plus(plus(direction, across, std::sin(angle)), cross(axis.direction, across),
              1 - std::cos(angle));
}

Point Instance::placed(const Point& point) const {
  return angle == 0 ? plus(point, shift)
                    : plus(axis.point, turned(minus(plus(point, shift), axis.point)));
}

Geometry::Geometry(const std::vector<Card>& all, double most_bytes)
    : budget_(std::min(most_bytes, 1e12) / 4) {
  instantiate(all);
  // CalculiX takes these in any order.
  for (const std::string_view keyword : {"NODE", "ELEMENT", "ELSET", "NSET", "SURFACE"}) {
    for (const auto& [card, instance] : cards) {
      if (card->keyword != keyword) continue;
      if (keyword == "NODE") read_nodes(*card, instance);
      if (keyword == "ELEMENT") read_elements(*card, instance);
      if (keyword.ends_with("SET")) read_set(keyword == "NSET" ? nodes : elements, *card, instance);
      if (keyword == "SURFACE") read_surface(*card, instance);
    }
    for (Numbered* kind : {&nodes, &elements}) {
      for (auto& [name, members] : kind->sets) sort_and_drop_repeats(members);
    }
  }
}

void Geometry::spend(double items, const Place& place) const {
  budget_ -= items;
  if (budget_ < 0)
    place.fail(
        "too large for memory: the deck's sets, instances and steps multiply to more than fits");
}

void Geometry::instantiate(const std::vector<Card>& all) {
  std::map<std::string, std::vector<const Card*>> parts;
  std::vector<const Card*>* part = nullptr;
  const Card* open = nullptr;
  int instance = 0;
  for (const Card& card : all) {
    if (among(card.keyword, {"PART", "INSTANCE"})) {
      if (open != nullptr) open->place.fail(open->written + " is not ended before the next begins");
      open = &card;
    }
    if (card.keyword == "PART") {
      part = &parts[card.need("NAME")];
    } else if (card.keyword == "INSTANCE") {
      const auto found = parts.find(card.need("PART"));
      if (found == parts.end()) card.place.fail("there is no part " + excerpt(card.get("PART")));
      if (instances.size() > most_instances)
        card.place.fail("there are more instances than the limit of 100000");
      instance = static_cast<int>(instances.size());
      if (!instance_numbers_.emplace(instances.emplace_back(read_instance(card)).name, instance)
               .second)
        card.place.fail("an earlier instance has this name");
      for (const Card* own : found->second) {
        spend(30.0 * static_cast<double>(own->lines.size() + 1), card.place);
        cards.push_back({own, instance});
      }
    } else if (among(card.keyword, {"ENDPART", "ENDINSTANCE"})) {
      open = nullptr, part = nullptr, instance = 0;
    } else {
      part != nullptr ? part->push_back(&card) : cards.push_back({&card, instance});
    }
  }
  if (open != nullptr) open->place.fail(open->written + " is never ended");
}

std::string Geometry::qualified(const std::string& name, int instance) const {
  return instance == 0 ? name : instances[instance].name + "." + name;
}

std::string Geometry::label(const Numbered& kind, int position) const {
  const std::int64_t number = kind.numbers[position];
  return qualified(std::to_string(number % numbers_per_instance),
                   static_cast<int>(number / numbers_per_instance));
}

std::vector<int> Geometry::find(const Numbered& kind, const std::string& name, int instance,
                                const Place& place) const {
  std::optional<std::int64_t> number = to_integer(name);
  if (const auto set = number ? kind.sets.end() : kind.sets.find(qualified(name, instance));
      set != kind.sets.end()) {
    spend(static_cast<double>(set->second.size()), place);
    return set->second;
  }
  const std::size_t dot = name.rfind('.');
  if (const auto owner = number || dot == std::string::npos
                             ? instance_numbers_.end()
                             : instance_numbers_.find(name.substr(0, dot));
      owner != instance_numbers_.end()) {
    number = to_integer(name.substr(dot + 1));
    instance = owner->second;
  }
  if (!number) place.fail(fmt::format("there is no {} set {}", kind.noun, excerpt(name)));
  const auto found = *number < 0 || *number >= numbers_per_instance
                         ? kind.positions.end()
                         : kind.positions.find(instance * numbers_per_instance + *number);
  if (found == kind.positions.end())
    place.fail(fmt::format("there is no {} {}", kind.noun, excerpt(name)));
  return {found->second};
}

int Geometry::find_one(const Numbered& kind, const std::string& name, int instance,
                       const Place& place) const {
  const std::vector<int> found = find(kind, name, instance, place);
  if (found.size() != 1)
    place.fail(
        fmt::format("{} must be one {}, but holds {}", excerpt(name), kind.noun, found.size()));
  return found[0];
}

const Surface& Geometry::surface(const std::string& name, int instance, const Place& place) const {
  const auto found = surfaces.find(qualified(name, instance));
  if (found == surfaces.end()) place.fail("there is no surface " + excerpt(name));
  spend(10.0 * static_cast<double>(found->second.faces.size() + found->second.nodes.size()), place);
  return found->second;
}

void Geometry::read_nodes(const Card& card, int instance) {
  std::vector<int>* set =
      card.has("NSET") ? &nodes.sets[qualified(card.need("NSET"), instance)] : nullptr;
  for (const Line& line : card.lines) {
    const Fields fields(line);
    const std::int64_t number = instance * numbers_per_instance + fields.integer(0);
    const Point point =
        instances[instance].placed({fields.real(1), fields.real(2), fields.real(3)});
    const auto [entry, added] = nodes.positions.try_emplace(number, nodes.numbers.size());
    if (added) {
      nodes.numbers.push_back(number);
      points.push_back(point);
    } else if (points[entry->second] != point) {
      line.place.fail(fmt::format("node {} is given twice, at different places", fields.text(0)));
    }
    if (set != nullptr) set->push_back(entry->second);
  }
}

void Geometry::read_elements(const Card& card, int instance) {
  const auto type = static_cast<int>(
      std::ranges::find(types, card.get("TYPE"), &ElementType::name) - types.begin());
  if (type == std::ssize(types)) types.push_back(*element_type(card.get("TYPE")));
  const int size = types[type].nodes;
  // Solids list their nodes as VTK does.
  const std::vector<int> order =
      types[type].of_body() ? vtk_order(*find_cell_type(static_cast<int>(types[type].element)))
      : size == 3           ? std::vector{0, 2, 1}
                            : std::vector{0, 1};
  std::vector<int>* set =
      card.has("ELSET") ? &elements.sets[qualified(card.need("ELSET"), instance)] : nullptr;
  int missing = 0;
  for (const Line& line : card.lines) {
    const Fields fields(line);
    std::size_t k = 0;
    if (missing == 0) {
      const std::int64_t number = instance * numbers_per_instance + fields.integer(k++);
      if (!elements.positions.try_emplace(number, cells.size()).second)
        line.place.fail(fmt::format("element {} is given twice", fields.text(0)));
      if (set != nullptr) set->push_back(static_cast<int>(cells.size()));
      elements.numbers.push_back(number);
      cells.push_back({type, std::ssize(connectivity)});
      connectivity.resize(connectivity.size() + size);
      missing = size;
    }
    for (; k < fields.size(); ++k, --missing) {
      if (missing == 0 && types[type].name.ends_with('I') && fields.size() - k <= 3)
        break;  // some writers list its three inner nodes
      if (missing == 0)
        line.place.fail(fmt::format("a {} element has {} nodes, but this one has more",
                                    types[type].name, size));
      const std::optional<std::int64_t> number = to_integer(fields.text(k));
      const auto found = number && *number >= 0 && *number < numbers_per_instance
                             ? nodes.positions.find(instance * numbers_per_instance + *number)
                             : nodes.positions.end();
      connectivity[cells.back().first + order[size - missing]] =
          found != nodes.positions.end() ? found->second
                                         : find_one(nodes, fields.name(k), instance, line.place);
    }
  }
  if (missing > 0)
    card.lines.back().place.fail(
        fmt::format("a {} element has {} nodes, but this one ends after {}", types[type].name, size,
                    size - missing));
}

void Geometry::read_set(Numbered& kind, const Card& card, int instance) {
  const std::string name = qualified(card.need(card.keyword), instance);
  if (card.has("INSTANCE")) {
    const auto owner = instance_numbers_.find(card.get("INSTANCE"));
    if (owner == instance_numbers_.end())
      card.place.fail("there is no instance " + excerpt(card.get("INSTANCE")));
    instance = owner->second;
  }
  std::vector<int> members;
  if (&kind == &nodes && card.has("ELSET")) {
    for (const int cell : find(elements, card.need("ELSET"), instance, card.place))
      std::ranges::copy(nodes_of(cell), std::back_inserter(members));
  }
  // A number that nothing has is passed over, as both programs do.
  const auto add = [&](std::int64_t number) {
    if (const auto found = kind.positions.find(instance * numbers_per_instance + number);
        found != kind.positions.end())
      members.push_back(found->second);
  };
  for (const Line& line : card.lines) {
    const Fields fields(line);
    for (std::size_t k = 0; !card.has("GENERATE") && k < fields.size(); ++k) {
      if (!fields.has(k)) continue;
      to_integer(fields.text(k))
          ? add(fields.integer(k))
          : void(std::ranges::copy(find(kind, fields.name(k), instance, line.place),
                                   std::back_inserter(members)));
    }
    if (!card.has("GENERATE")) continue;
    const std::int64_t first = fields.integer(0);
    const std::int64_t last = fields.integer(1);
    const std::int64_t step = std::max(1, fields.integer(2, 1));
    if (last < first) line.place.fail("GENERATE needs a first number, and a last that is no lower");
    const bool sparse = (last - first) / step > std::ssize(kind.numbers);
    spend(4 * static_cast<double>(sparse ? std::ssize(kind.numbers) : (last - first) / step),
          line.place);
    for (std::int64_t number = first; !sparse && number <= last; number += step) add(number);
    for (std::size_t k = 0; sparse && k < kind.numbers.size(); ++k) {
      const std::int64_t number = kind.numbers[k] - instance * numbers_per_instance;
      if (number >= first && number <= last && (number - first) % step == 0) add(number);
    }
  }
  sort_and_drop_repeats(members);
  std::ranges::copy(members, std::back_inserter(kind.sets[name]));
}

std::vector<Point> Geometry::points_of(std::span<const int> some) const {
  std::vector<Point> places(some.size());
  std::ranges::transform(some, places.begin(), [&](int node) { return points[node]; });
  return places;
}

Face Geometry::face(int cell, int number, const Place& place) const {
  if (face_corners(type_of(cell).element, number).empty())
    place.fail(fmt::format("element {} is a {}, which has no face {}", label(elements, cell),
                           type_of(cell).name, number));
  return {cell, number};
}

void Geometry::read_surface(const Card& card, int instance) {
  Surface& made = surfaces[qualified(card.need("NAME"), instance)];
  for (const Line& line : card.lines) {
    const Fields fields(line);
    if (card.get("TYPE") == "NODE") {
      std::ranges::copy(find(nodes, fields.name(0), instance, line.place),
                        std::back_inserter(made.nodes));
      continue;
    }
    const std::string side = fields.name(1);
    if (side.size() != 2 || side[0] != 'S')
      line.place.fail("expected an element or a set, and a face from S1 to S6");
    for (const int cell : find(elements, fields.name(0), instance, line.place))
      made.faces.push_back(face(cell, side[1] - '0', line.place));
  }
  spend(static_cast<double>(made.faces.size()), card.place);
  sort_and_drop_repeats(made.faces);
}

std::pair<Element, std::vector<int>> Geometry::outline(const Face& face) const {
  const Reference& element = reference(type_of(face.cell).element);
  const std::span<const int> own = nodes_of(face.cell);
  const std::vector<int> corners = face_corners(element.element, face.number);
  const ReferenceFace& side = *std::ranges::find_if(element.faces, [&](const ReferenceFace& f) {
    return std::ranges::is_permutation(std::span(f.nodes).first(reference(f.element).corners),
                                       corners);
  });
  std::vector<int> around(side.nodes.size());
  std::ranges::transform(side.nodes, around.begin(), [&](int a) { return own[a]; });

  const std::vector<Point> places = points_of(own.first(element.corners));
  const Reference& linear = reference(element.linear);
  const Point centre = gauss_rule(element.cell, 1).points[0];
  const Point up = element.dimension == 3 ? linear.map(places, centre, 2) : Point{0, 0, 1};
  if (dot(cross(linear.map(places, centre, 0), linear.map(places, centre, 1)), up) <
      0) {  // a mirrored cell
    const auto count = std::ssize(corners);
    std::reverse(around.begin() + (count == 2 ? 0 : 1), around.begin() + count);
    std::reverse(around.begin() + count, around.end());
  }
  return {side.element, around};
}

std::vector<int> Geometry::nodes_of(const Surface& surface) const {
  std::vector<int> all = surface.nodes;
  for (const Face& face : surface.faces)
    std::ranges::copy(outline(face).second, std::back_inserter(all));
  sort_and_drop_repeats(all);
  return all;
}

}  // namespace sheaf::formats::detail::deck
