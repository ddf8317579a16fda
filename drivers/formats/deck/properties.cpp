// What a deck says of its model beside the mesh and the materials.

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail::deck {
namespace {

using namespace sheaf::detail;

/// Of the card that gives such an element its value; empty if it takes none.
std::string_view lumped_keyword(const ElementType& type) {
  using enum Family;
  if (type.family == axial_spring || type.family == ground_spring || type.family == pair_spring)
    return type.dashpot ? "DASHPOT" : "SPRING";
  return type.family == mass ? "MASS" : "";
}

/// The position among the couplings of each reference node's kinematic one.
using Kinematic = std::map<int, std::size_t>;

class Reader {
 public:
  Reader(const Geometry& geometry, const ScopedCard& scoped, Properties& out, Kinematic& kinematic)
      : geometry_(geometry),
        card_(*scoped.card),
        instance_(scoped.instance),
        out_(out),
        kinematic_(kinematic) {}

  void read(const Card* next) {
    const std::string& keyword = card_.keyword;
    if (keyword == "AMPLITUDE") read_amplitude();
    if (keyword == "TRANSFORM") read_transform();
    if (keyword == "EQUATION" && card_.parameters.empty()) read_equations();
    if (among(keyword, {"SPRING", "DASHPOT", "MASS"})) read_lumped();
    if (keyword == "MPC") read_mpc();
    if (keyword == "TIMEPOINTS") read_time_points();
    if (keyword == "RIGIDBODY") read_rigid_body();
    if (keyword == "COUPLING") read_coupling(next);
    if (keyword == "DISTRIBUTINGCOUPLING") read_weighted_coupling();
    if (keyword == "TIE") read_tie();
    if (keyword != "PHYSICALCONSTANTS") return;
    if (card_.has("ABSOLUTEZERO")) out_.absolute_zero = card_.real("ABSOLUTEZERO", 0);
    if (card_.has("STEFANBOLTZMANN")) out_.stefan_boltzmann = card_.real("STEFANBOLTZMANN", 0);
  }

 private:
  [[nodiscard]] std::vector<int> nodes(const std::string& name, const Place& place) const {
    return geometry_.find(geometry_.nodes, name, instance_, place);
  }
  [[nodiscard]] std::vector<int> elements() const {
    return geometry_.find(geometry_.elements, card_.need("ELSET"), instance_, card_.place);
  }
  [[nodiscard]] int node_in(const char* parameter) const {
    return card_.has(parameter)
               ? geometry_.find_one(geometry_.nodes, card_.need(parameter), instance_, card_.place)
               : -1;
  }

  static int freedom(const Fields& fields, std::size_t k) {
    const int number = fields.integer(k);
    if (number > 6 && number != 11)
      fields.place.fail(fmt::format("a degree of freedom is from 1 to 6, or 11, not {}", number));
    return number == 0 ? temperature_freedom : number - 1;
  }

  void read_amplitude() {
    Amplitude& made = out_.amplitudes[card_.need("NAME")] = {
        {}, {}, card_.get("TIME") == "TOTALTIME", card_.get("DEFINITION") == "SMOOTHSTEP"};
    const std::vector<double> pairs = card_.numbers(0);
    if (pairs.empty() || pairs.size() % 2 != 0)
      card_.place.fail("an amplitude needs pairs of a time and a value");
    for (std::size_t k = 0; k < pairs.size(); k += 2) {
      made.times.push_back(pairs[k] + card_.real("SHIFTX", 0));
      made.values.push_back(pairs[k + 1] + card_.real("SHIFTY", 0));
    }
    if (!std::ranges::is_sorted(made.times))
      card_.place.fail("the times of an amplitude must rise");
  }

  void read_time_points() {
    TimePoints& made =
        out_.time_points[card_.need("NAME")] = {{}, card_.get("TIME") == "TOTALTIME"};
    if (!card_.has("GENERATE")) made.times = card_.numbers(0);
    for (std::size_t k = 0; card_.has("GENERATE") && k < card_.lines.size(); ++k) {
      const Fields fields = card_.fields(k);
      const double count = (fields.real(1) - fields.real(0)) / fields.real(2) * (1 + 1e-9);
      if (!(fields.real(2) > 0 && count >= 0 && count <= 1e6))
        fields.place.fail(
            "expected a first time, a last, and a step that makes up to a million points");
      geometry_.spend(4 * count, fields.place);
      for (int n = 0; n <= static_cast<int>(count); ++n)
        made.times.push_back(fields.real(0) + n * fields.real(2));
    }
    std::ranges::sort(made.times);
  }

  /// MEANROT lists each node once for each direction. Zeros fill lines.
  void read_mpc() {
    std::set<int> seen;
    for (const Line& line : card_.lines) {
      const Fields fields(line);
      const bool starts = among(fields.name(0), {"PLANE", "STRAIGHT", "MEANROT"});
      if (starts) out_.mpcs.push_back({fields.name(0), {}, line.place}), seen.clear();
      for (std::size_t k = starts ? 1 : 0; k < fields.size(); ++k) {
        if (!fields.has(k) || fields.text(k) == "0") continue;
        for (const int node : nodes(fields.name(k), line.place)) {
          if (seen.insert(node).second) out_.mpcs.back().nodes.push_back(node);
        }
      }
    }
  }

  void read_transform() {
    for (const int node : nodes(card_.need("NSET"), card_.place))
      out_.transform_of[node] = static_cast<int>(out_.transforms.size());
    out_.transforms.push_back(
        read_axes(card_, card_.get("TYPE") == "C", geometry_.instances[instance_]));
  }

  /// A set as the first term makes an equation for each of its nodes.
  void read_equations() {
    for (std::size_t line = 0; line < card_.lines.size();) {
      const Fields head = card_.fields(line++);
      const int count = head.integer(0);
      if (count == 0 || head.size() > 1)
        head.place.fail("expected the number of an equation's terms, alone on its line");
      std::vector<Sum> sums;
      for (int term = 0; term < count;) {
        if (line == card_.lines.size())
          head.place.fail(fmt::format("the equation has {} of its {} terms", term, count));
        const Fields fields = card_.fields(line++);
        for (std::size_t k = 0; k < fields.size() && term < count; k += 3, ++term) {
          const std::vector<int> own = nodes(fields.name(k), fields.place);
          if (term == 0) sums.resize(own.size(), {{}, 0, false, head.place});
          if (own.size() != 1 && term > 0)
            fields.place.fail(
                "sheaf takes a set of several nodes only as an equation's first term");
          geometry_.spend(8.0 * static_cast<double>(sums.size()), fields.place);
          for (std::size_t s = 0; s < sums.size(); ++s)
            sums[s].terms.push_back(
                {{own[s % own.size()], freedom(fields, k + 1)}, fields.real(k + 2)});
        }
      }
      std::ranges::move(sums, std::back_inserter(out_.equations));
    }
  }

  /// A later card replaces an earlier, as a section does.
  void read_lumped() {
    for (const int cell : elements()) {
      const Family family = geometry_.type_of(cell).family;
      const std::span<const int> ends = geometry_.nodes_of(cell);
      const bool spring = card_.keyword != "MASS";
      const bool dashpot = card_.keyword == "DASHPOT";
      if (card_.keyword != lumped_keyword(geometry_.type_of(cell)))
        card_.place.fail(
            fmt::format("{} is not for {} elements", card_.written, geometry_.type_of(cell).name));
      const std::size_t lines = spring && family != Family::axial_spring ? 2 : 1;
      if (card_.lines.size() < lines || (card_.lines.size() > lines && !dashpot))
        card_.place.fail(fmt::format("here {} takes {} lines of values, not {}", card_.written,
                                     lines, card_.lines.size()));
      const double value = card_.fields(lines - 1).real(0);
      geometry_.spend(40, card_.place);
      if (!spring) {
        out_.masses[cell] = value;
        continue;
      }
      Sum& made = (dashpot ? out_.dashpots : out_.springs)[cell] = {
          {}, value, family == Family::axial_spring, card_.place};
      geometry_.spend(4.0 * static_cast<double>(card_.lines.size()), card_.place);
      for (std::size_t k = lines - 1; card_.lines.size() > lines && k < card_.lines.size(); ++k)
        made.by_frequency.push_back({card_.fields(k).real(1), card_.fields(k).real(0)});
      const Point along = minus(geometry_.points[ends.back()], geometry_.points[ends[0]]);
      if (made.global && !(length(along) > 0))
        card_.place.fail((dashpot ? "the ends of dashpot " : "the ends of spring ") +
                         geometry_.label(geometry_.elements, cell) + " are at one place");
      for (std::size_t a = 0; a < ends.size(); ++a) {
        const double sign = a == 0 ? 1 : -1;
        if (!made.global) made.terms.push_back({{ends[a], freedom(card_.fields(0), a)}, sign});
        for (int c = 0; made.global && c < 3; ++c) {
          if (along[c] != 0) made.terms.push_back({{ends[a], c}, sign * unit(along)[c]});
        }
      }
      made.global = true;  // without an orientation of its own, a spring acts along x, y and z
    }
  }

  void read_rigid_body() {
    Coupling made{node_in("REFNODE"), node_in("ROTNODE"), {}, true, true, card_.place};
    for (const char* parameter : {"NSET", "PINNSET", "TIENSET"}) {
      for (const int node :
           card_.has(parameter) ? nodes(card_.need(parameter), card_.place) : std::vector<int>())
        made.weights[node] = 1;
    }
    for (const int cell : card_.has("ELSET") ? elements() : std::vector<int>()) {
      for (const int node : geometry_.nodes_of(cell)) made.weights[node] = 1;
    }
    out_.couplings.push_back(std::move(made));
  }

  void read_coupling(const Card* kind) {
    if (kind == nullptr || !among(kind->keyword, {"KINEMATIC", "DISTRIBUTING"}))
      card_.place.fail("*KINEMATIC or *DISTRIBUTING must follow *COUPLING");
    std::array<bool, 3> held{};
    for (const Line& line : kind->lines) {
      const Fields fields(line);
      for (int k = std::max(1, fields.integer(0));
           k <= std::min(3, fields.integer(1, fields.integer(0))); ++k)
        held[k - 1] = true;
    }
    const bool plane = std::ranges::none_of(
        geometry_.types, [](const ElementType& type) { return type.family == Family::solid; });
    if (!kind->lines.empty() && !(held[0] && held[1] && (held[2] || plane)))
      kind->place.fail("sheaf lacks a coupling that leaves some displacements free");
    (void)card_.need("REFNODE");
    Coupling made{node_in("REFNODE"), -1, {}, kind->keyword == "KINEMATIC", true, card_.place};
    const Surface& surface = geometry_.surface(card_.need("SURFACE"), instance_, card_.place);
    for (const int node : geometry_.nodes_of(surface))
      made.weights[node] = made.rigid || surface.faces.empty() ? 1 : 0;
    for (std::size_t f = 0; !made.rigid && f < surface.faces.size(); ++f)
      add_areas(surface.faces[f], made.weights);
    // All that follow one node are one rigid body.
    const std::size_t at =
        made.rigid ? kinematic_.try_emplace(made.node, out_.couplings.size()).first->second
                   : out_.couplings.size();
    if (at < out_.couplings.size()) return out_.couplings[at].weights.merge(made.weights);
    out_.couplings.push_back(std::move(made));
  }

  /// The integral of each node's shape function.
  void add_areas(const Face& face, std::map<int, double>& areas) const {
    const auto [element, around] = geometry_.outline(face);
    const Reference& shape = reference(element);
    const std::vector<Point> places = geometry_.points_of(around);
    const auto [points, weights] = gauss_rule(shape.cell, 3);
    for (std::size_t q = 0; q < points.size(); ++q) {
      const Point across = shape.dimension == 2 ? shape.map(places, points[q], 1) : Point{0, 0, 1};
      const double ring =
          geometry_.type_of(face.cell).family == Family::ring ? shape.map(places, points[q])[0] : 1;
      const double area =
          weights[q] * ring * length(cross(shape.map(places, points[q], 0), across));
      const std::vector<double> values = shape.shape(points[q]);
      for (std::size_t a = 0; a < values.size(); ++a) areas[around[a]] += area * values[a];
    }
  }

  void read_weighted_coupling() {
    const int cell =
        geometry_.find_one(geometry_.elements, card_.need("ELSET"), instance_, card_.place);
    Coupling made{geometry_.nodes_of(cell)[0], -1, {}, false, geometry_.of_abaqus(), card_.place};
    for (const Line& line : card_.lines) {
      const Fields fields(line);
      for (const int node : nodes(fields.name(0), line.place))
        made.weights[node] += fields.real(1, 1);
    }
    out_.couplings.push_back(std::move(made));
  }

  void read_tie() {
    for (const Line& line : card_.lines) {
      const Fields fields(line);
      for (const int k : {0, 1}) (void)geometry_.surface(fields.name(k), instance_, line.place);
      out_.ties.emplace_back(
          Tie{geometry_.qualified(fields.name(0), instance_),
              geometry_.qualified(fields.name(1), instance_), card_.real("POSITIONTOLERANCE", 0)},
          line.place);
    }
  }

  const Geometry& geometry_;
  const Card& card_;
  int instance_;
  Properties& out_;
  Kinematic& kinematic_;
};

/// Each name stands for one thing in all steps.
void refuse_repeated_names(const Geometry& geometry) {
  std::map<std::pair<std::string, std::string>, const Card*> named;
  for (const auto& [card, instance] : geometry.cards) {
    if (!among(card->keyword, {"MATERIAL", "AMPLITUDE", "TIMEPOINTS", "ORIENTATION"})) continue;
    const std::string name =
        geometry.qualified(card->need("NAME"), card->keyword == "ORIENTATION" ? instance : 0);
    // Each instance of a part brings the same card again.
    if (named.try_emplace({card->keyword, name}, card).first->second != card)
      card->place.fail(fmt::format("an earlier {} has the name {}", card->written, excerpt(name)));
  }
}

void refuse_elements_without_values(const Geometry& geometry, const Properties& properties) {
  for (int cell = 0; cell < std::ssize(geometry.cells); ++cell) {
    const ElementType& type = geometry.type_of(cell);
    if (lumped_keyword(type).empty() || properties.springs.contains(cell) ||
        properties.dashpots.contains(cell) || properties.masses.contains(cell))
      continue;
    const auto listing = std::ranges::find_if(geometry.cards, [&](const ScopedCard& each) {
      return each.card->keyword == "ELEMENT" && each.card->get("TYPE") == type.name;
    });
    listing->card->place.fail(fmt::format(
        "element {} is in no *{}", geometry.label(geometry.elements, cell), lumped_keyword(type)));
  }
}

}  // namespace

double Amplitude::at(double time) const {
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(times, time) - times.begin());
  if (next == 0 || next == times.size()) return next == 0 ? values.front() : values.back();
  const double s = (time - times[next - 1]) / (times[next] - times[next - 1]);
  return std::lerp(values[next - 1], values[next],
                   smooth ? s * s * s * (10 - 15 * s + 6 * s * s) : s);
}

Properties::Properties(const Geometry& geometry, Notes& notes) {
  refuse_repeated_names(geometry);
  read_sections(geometry, *this, notes);
  read_initial_states(geometry, *this);
  Kinematic kinematic;
  for (std::size_t k = 0; k < geometry.cards.size(); ++k)
    Reader(geometry, geometry.cards[k], *this, kinematic)
        .read(k + 1 < geometry.cards.size() ? geometry.cards[k + 1].card : nullptr);
  refuse_elements_without_values(geometry, *this);
  for (const ElementType& type : geometry.types) {
    if (!type.substituted) continue;
    const char* how = type.formulation == Formulation::enhanced  ? "enhanced"
                      : type.formulation == Formulation::reduced ? "reduced"
                                                                 : "full";
    notes.push_back({"substituted_element",
                     fmt::format("{} elements are solved as {} cells of the {} formulation, so a "
                                 "coarse mesh may give somewhat other values",
                                 type.name, to_string(type.element), how)});
  }
}

}  // namespace sheaf::formats::detail::deck
