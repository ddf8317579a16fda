#include <numbers>

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail::deck {
namespace {

using namespace sheaf::detail;

struct Substance {
  Region region;
  Damping damping;
  const Card* plastic = nullptr;
  const Card* cyclic = nullptr;
};

/// One constant of a card whose rows, of `lines` lines each, have the temperature after `count`
/// constants.
Field column_of(const Card& card, std::size_t column, std::size_t count, std::size_t lines = 1) {
  std::vector<std::array<double, 2>> rows;
  for (std::size_t first = 0; first < card.lines.size(); first += lines) {
    const auto at = [&](std::size_t k) { return card.fields(first + k / 8).real(k % 8); };
    rows.push_back({at(count), at(column)});
  }
  if (std::ranges::all_of(rows, [&](const auto& row) { return row[1] == rows[0][1]; }))
    return rows[0][1];
  try {
    return Formula::table(rows);
  } catch (const std::invalid_argument& error) {
    card.place.fail(error.what());
  }
}

void set(Material& material, Property property, double& plain, const Field& value) {
  if (!value.of_temperature) plain = value.constant;
  if (value.of_temperature) material.properties[property] = {value};
}

void read_elastic(const Card& card, Material& material) {
  const std::string type = card.get("TYPE");
  std::vector<double> given = card.numbers(8);
  const bool anisotropic = type.starts_with("ANISO");
  const bool isotropic = type.empty() || type.starts_with("ISO");
  const std::size_t needed = isotropic ? 1 : anisotropic ? 21 : 9;
  if (given.size() < needed)
    card.place.fail(
        fmt::format("{} needs {} constants, but has {}", card.written, needed, given.size()));
  if (isotropic) {
    set(material, Property::youngs_modulus, material.youngs_modulus, column_of(card, 0, 2));
    set(material, Property::poisson_ratio, material.poisson_ratio, column_of(card, 1, 2));
    return;
  }
  if (type == "ENGINEERINGCONSTANTS") {
    std::size_t k = 0;
    for (const Property property :
         {Property::youngs_modulus, Property::poisson_ratio, Property::shear_modulus}) {
      material.properties[property] = {column_of(card, k, 9, 2), column_of(card, k + 1, 9, 2),
                                       column_of(card, k + 2, 9, 2)};
      k += 3;
    }
    return;
  }
  // The upper triangle by columns, with the shears in the order 12, 13, 23.
  constexpr std::array place{0, 1, 2, 3, 5, 4};
  material.stiffness.assign(36, 0);
  for (int j = 0, k = 0; j < 6; ++j) {
    for (int i = anisotropic || j < 3 ? 0 : j; i <= j; ++i)
      material.stiffness[6 * place[i] + place[j]] = material.stiffness[6 * place[j] + place[i]] =
          given[k++];
  }
}

void read_along_axes(const Card& card, Property property, double& plain, Material& material) {
  if (!card.get("TYPE").starts_with("ORTHO"))
    return set(material, property, plain, column_of(card, 0, 1));
  material.properties[property] = {column_of(card, 0, 3), column_of(card, 1, 3),
                                   column_of(card, 2, 3)};
}

/// Of a rubber or a foam. Each term has a modulus and an exponent, and then one constant for its
/// volume. Mooney and Rivlin's law is two of Ogden's terms.
void read_rubber(const Card& card, bool abaqus, Material& material, Notes& notes) {
  const bool foam = card.keyword == "HYPERFOAM";
  const auto count = static_cast<std::size_t>(card.real("N", 1));
  std::vector<double> given = card.numbers(8);
  given.resize(std::max(given.size(), 3 * count));
  material.law = foam                   ? MaterialLaw::foam
                 : card.has("NEOHOOKE") ? MaterialLaw::neo_hookean
                                        : MaterialLaw::ogden;
  material.terms.clear();
  std::vector<double> volumetric{given[1]};
  double shear = 2 * given[0];
  if (card.has("MOONEY-RIVLIN")) {
    material.terms = {{2 * given[0], 2}, {2 * given[1], -2}};
    volumetric = {given[2]};
  } else if (material.law != MaterialLaw::neo_hookean) {
    for (std::size_t k = 0; k < count; ++k)
      material.terms.push_back({given[2 * k], given[2 * k + 1]});
    volumetric.assign(&given[2 * count], &given[2 * count] + count);
  }
  if (!material.terms.empty()) shear = 0;
  for (const auto& term : material.terms) shear += term[0];
  if (!(shear > 0) || (!foam && volumetric[0] < 0))
    card.place.fail("the shear modulus must be positive, and D1 not negative");
  if (std::ranges::any_of(std::span(volumetric).subspan(1),
                          [&](double each) { return each != (foam ? volumetric[0] : 0); }))
    card.place.fail(foam ? "sheaf lacks terms with different Poisson ratios"
                         : "sheaf lacks D2 and D3");
  if (!foam && volumetric[0] == 0) {
    if (abaqus)
      card.place.fail("sheaf needs a positive D1; it lacks a rubber that is incompressible");
    volumetric[0] = 0.1 / shear;
    notes.push_back({"compressible_rubber",
                     "a rubber without D1 has a Poisson ratio of 0.475, as in CalculiX"});
  }
  const double bulk = 2 / volumetric[0];
  material.poisson_ratio = foam ? volumetric[0] : (3 * bulk - 2 * shear) / (6 * bulk + 2 * shear);
  material.youngs_modulus = 2 * shear * (1 + material.poisson_ratio);
}

std::vector<std::array<double, 2>> read_curve(const Card& card) {
  std::vector<std::array<double, 2>> rows;
  rows.reserve(card.lines.size());
  for (const Line& line : card.lines) rows.push_back({Fields(line).real(1), Fields(line).real(0)});
  return rows;
}

/// A kinematic curve has the yield stress in it. Beyond its end CalculiX stops, and Abaqus goes on.
Plasticity read_plastic(const Substance& substance, bool abaqus) {
  const Card& card = *substance.plastic;
  const std::string kind = card.get("HARDENING");
  if (kind == "COMBINED" && (abaqus || substance.cyclic == nullptr))
    card.place.fail(
        "sheaf lacks the combined hardening of Abaqus; that of CalculiX needs *CYCLIC HARDENING, "
        "in a deck without parts");
  Plasticity made{read_curve(card)};
  if (kind.empty() || kind == "ISOTROPIC") return made;
  made.kinematic = made.curve;
  for (auto& row : made.kinematic) row[1] -= made.curve[0][1];
  made.curve.resize(1);
  if (kind == "COMBINED") made.curve = read_curve(*substance.cyclic);
  if (abaqus && made.kinematic.size() > 2)
    card.place.fail("in Abaqus, kinematic hardening has two rows");
  if (abaqus && made.kinematic.size() == 2)
    made.kinematic_modulus = made.kinematic[1][1] / made.kinematic[1][0];
  return made;
}

std::map<std::string, Substance> read_materials(const Geometry& geometry, Notes& notes) {
  std::map<std::string, Substance> all;
  Substance* open = nullptr;
  for (const ScopedCard& scoped : geometry.cards) {
    const Card& card = *scoped.card;
    if (card.keyword == "STEP") open = nullptr;
    if (card.keyword == "MATERIAL") {
      open = &(all[card.need("NAME")] = {});
      open->region.place = card.place;
    }
    if (!among(card.keyword,
               {"ELASTIC", "DENSITY", "EXPANSION", "CONDUCTIVITY", "SPECIFICHEAT", "DAMPING",
                "PLASTIC", "CYCLICHARDENING", "HYPERELASTIC", "HYPERFOAM"}))
      continue;
    if (open == nullptr) card.place.fail(card.written + " must follow a *MATERIAL");
    if (card.lines.empty() && card.keyword != "DAMPING")
      card.place.fail(card.written + " has no values");
    Region& region = open->region;
    Material& material = region.material;
    region.elastic |= card.keyword.ends_with("ELASTIC") || card.keyword == "HYPERFOAM";
    region.conducts |= card.keyword == "CONDUCTIVITY";
    if (card.keyword == "ELASTIC") read_elastic(card, material);
    if (card.keyword == "DENSITY") region.density = column_of(card, 0, 1);
    if (card.keyword == "SPECIFICHEAT") region.specific_heat = column_of(card, 0, 1);
    if (card.keyword.starts_with("HYPER")) read_rubber(card, geometry.of_abaqus(), material, notes);
    if (card.keyword == "PLASTIC") open->plastic = &card;
    if (card.keyword == "CYCLICHARDENING") open->cyclic = &card;
    if (card.keyword == "EXPANSION") material.expansion_from = card.real("ZERO", 0);
    if (card.keyword == "EXPANSION")
      read_along_axes(card, Property::thermal_expansion, material.thermal_expansion, material);
    if (card.keyword == "CONDUCTIVITY")
      read_along_axes(card, Property::conductivity, material.conductivity, material);
    if (card.keyword == "DAMPING") open->damping = {card.real("ALPHA", 0), card.real("BETA", 0)};
  }
  for (auto& [name, substance] : all) {
    Material& material = substance.region.material;
    if (substance.cyclic != nullptr &&
        (substance.plastic == nullptr || substance.plastic->get("HARDENING") != "COMBINED"))
      substance.cyclic->place.fail("*CYCLIC HARDENING needs *PLASTIC, HARDENING=COMBINED");
    if (substance.plastic != nullptr && material.law != MaterialLaw::hooke)
      substance.plastic->place.fail("sheaf lacks a *HYPERELASTIC material that yields");
    if (substance.plastic != nullptr)
      material.plasticity = read_plastic(substance, geometry.of_abaqus());
  }
  return all;
}

Axes read_orientation(const Card& card, const Instance& instance) {
  Axes axes = read_axes(card, card.get("SYSTEM").starts_with('C'), instance);
  const Fields turn = card.fields(1);
  if (turn.real(1) == 0) return axes;
  const int about = turn.integer(0) - 1;
  if (axes.cylinder || about < 0 || about > 2)
    turn.place.fail("sheaf turns only rectangular axes further, about 1, 2 or 3");
  std::array<Point, 3> each = axes.at({});
  const Instance spin{"", {}, {{}, each[about]}, turn.real(1) * std::numbers::pi / 180};
  return {spin.turned(each[0]), spin.turned(each[1])};
}

/// What a section can name.
class Library {
 public:
  Library(const Geometry& geometry, Notes& notes)
      : geometry_(geometry), materials_(read_materials(geometry, notes)) {
    for (const auto& [card, instance] : geometry.cards) {
      if (card->keyword == "ORIENTATION")
        orientations_[geometry.qualified(card->need("NAME"), instance)] =
            read_orientation(*card, geometry.instances[instance]);
    }
  }

  [[nodiscard]] Substance section(const Card& card, int instance) const {
    const auto substance = materials_.find(card.need("MATERIAL"));
    if (substance == materials_.end())
      card.place.fail("there is no material " + excerpt(card.get("MATERIAL")));
    Substance made = substance->second;
    made.region.material.group = geometry_.qualified(card.need("ELSET"), instance);
    made.region.oriented = card.has("ORIENTATION");
    if (!made.region.oriented) return made;
    const auto found = orientations_.find(geometry_.qualified(card.get("ORIENTATION"), instance));
    if (found == orientations_.end())
      card.place.fail("there is no orientation " + excerpt(card.get("ORIENTATION")));
    made.region.material.axes = found->second;
    return made;
  }

 private:
  const Geometry& geometry_;
  std::map<std::string, Substance> materials_;
  std::map<std::string, Axes> orientations_;
};

void require_same_damping(const Card& card, const Damping& a, const Damping& b) {
  if (a.mass != b.mass || a.stiffness != b.stiffness)
    card.place.fail("sheaf lacks materials of different damping");
}

/// The cells that change become regions of their own.
void read_changes(const Geometry& geometry, const Library& library, std::vector<Region>& regions,
                  Properties& properties) {
  int step = 0;
  for (const auto& [card, instance] : geometry.cards) {
    if (card->keyword == "STEP") ++step;
    if (card->keyword != "CHANGESOLIDSECTION") continue;
    const Substance substance = library.section(*card, instance);
    require_same_damping(*card, substance.damping, properties.damping);
    const auto change = std::make_shared<const Region>(substance.region);
    std::map<int, int> split;
    for (const int cell :
         geometry.find(geometry.elements, card->need("ELSET"), instance, card->place)) {
      int& region = properties.region_of[cell];
      if (region < 0) continue;
      const auto [entry, added] = split.try_emplace(region, regions.size());
      if (added) {
        if (regions[region].material.plasticity || change->material.plasticity)
          card->place.fail("sheaf lacks a change of section to or from a material that yields");
        geometry.spend(500 + 20.0 * static_cast<double>(regions[region].changes.size()),
                       card->place);
        regions.emplace_back(Region(regions[region])).changes[step] = change;
      }
      region = entry->second;
    }
  }
}

/// The C3D8I of CalculiX lacks the modes that change only the volume.
Formulation formulation_in(const Geometry& geometry, const ElementType& type) {
  return type.name == "C3D8I" && !geometry.of_abaqus() ? Formulation::incompatible
                                                       : type.formulation;
}

}  // namespace

Axes read_axes(const Card& card, bool cylindrical, const Instance& instance) {
  const Fields fields = card.fields(0);
  const auto point = [&](int k) {
    return instance.placed({fields.real(3 * k), fields.real(3 * k + 1), fields.real(3 * k + 2)});
  };
  Axes axes{minus(point(0), point(2)), minus(point(1), point(2))};
  if (cylindrical) axes.cylinder = Axis{point(0), minus(point(1), point(0))};
  try {
    (void)axes.at({});
  } catch (const std::invalid_argument& error) {
    fields.place.fail(error.what());
  }
  return axes;
}

void read_sections(const Geometry& geometry, Properties& properties, Notes& notes) {
  const Library library(geometry, notes);
  std::vector<Region> regions;
  std::vector<int>& region_of = properties.region_of;
  region_of.assign(geometry.cells.size(), -1);
  std::optional<Family> family;
  for (const auto& [card, instance] : geometry.cards) {
    if (card->keyword != "SOLIDSECTION") continue;
    const Substance substance = library.section(*card, instance);
    std::map<Formulation, int> made;
    for (const int cell :
         geometry.find(geometry.elements, card->need("ELSET"), instance, card->place)) {
      const ElementType& type = geometry.type_of(cell);
      if (type.family == Family::marker)
        card->place.fail("sheaf lacks the element '" + type.name + "'");
      if (!type.of_body()) continue;
      const auto [entry, added] = made.try_emplace(formulation_in(geometry, type), regions.size());
      if (added) {
        regions.emplace_back(substance.region).material.formulation = entry->first;
        const bool flat =
            type.family == Family::plane_stress || type.family == Family::plane_strain;
        const double thickness = flat ? card->fields(0).real(0, 1) : 1;
        const Damping& damping = substance.damping;
        if (family && thickness != properties.thickness)
          card->place.fail("sheaf lacks sections of different thickness");
        if (family) require_same_damping(*card, damping, properties.damping);
        properties.thickness = thickness;
        properties.damping = damping;
      }
      if (family && *family != type.family)
        card->place.fail(
            "sheaf lacks bodies that mix solid, plane stress, plane strain and axisymmetric "
            "elements");
      family = type.family;
      region_of[cell] = entry->second;  // a later section replaces an earlier
    }
  }
  read_changes(geometry, library, regions, properties);
  for (int cell = 0; cell < std::ssize(region_of); ++cell) {
    const ElementType& type = geometry.type_of(cell);
    if (region_of[cell] >= 0) {
      regions[region_of[cell]].cells.push_back(cell);
    } else if (type.of_body() && (family != Family::solid || type.family == Family::solid)) {
      geometry.cards[0].card->place.fail(fmt::format("element {} is in no *SOLID SECTION",
                                                     geometry.label(geometry.elements, cell)));
    }
  }
  std::map<std::string, int> uses;
  for (Region& region : regions) {
    if (region.cells.empty()) continue;
    if (const int use = ++uses[region.material.group]; use > 1)
      region.material.group += fmt::format(" ({})", use);
    for (const int cell : region.cells)
      region_of[cell] = static_cast<int>(properties.regions.size());
    properties.regions.push_back(std::move(region));
  }
}

}  // namespace sheaf::formats::detail::deck
