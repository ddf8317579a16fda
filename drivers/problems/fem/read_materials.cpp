#include <fmt/format.h>

#include "problems/fem/reader.hpp"

namespace sheaf::drivers::fem {
namespace {

using input::Value;

void read_law(const Value& item, Material& material) {
  using enum MaterialLaw;
  static const input::Names<MaterialLaw> laws{
      {{"hooke", hooke}, {"neo_hookean", neo_hookean}, {"ogden", ogden}, {"foam", foam}}};
  if (item.has("law")) material.law = laws.value(item["law"].text());
  if (item.has("terms")) material.terms = pairs_in(item["terms"]);
  const double modulus = item.has("plastic_modulus") ? item["plastic_modulus"].real() : 0;
  if (item.has("hardening")) {
    item.refuse({"yield_stress"}, "the first row of the hardening gives this");
    material.plasticity = {pairs_in(item["hardening"]), modulus};
  } else if (item.has("yield_stress")) {
    material.plasticity = {{{0, item["yield_stress"].real()}}, modulus};
  } else {
    item.refuse({"plastic_modulus", "kinematic_hardening", "kinematic_modulus"},
                "this needs a yield_stress");
    return;
  }
  if (item.has("kinematic_hardening"))
    material.plasticity->kinematic = pairs_in(item["kinematic_hardening"]);
  if (item.has("kinematic_modulus"))
    material.plasticity->kinematic_modulus = item["kinematic_modulus"].real();
}

bool is_number(const Field& field) { return !field.function && !field.of_temperature; }

class MaterialReader : FieldReader {
 public:
  MaterialReader(const FieldReader& reader, bool mass)
      : FieldReader(reader), input_(job.input), mass_(mass) {}

  [[nodiscard]] std::vector<Material> all() const {
    if (!input_.has("heat")) refuse_misplaced(input_, {"conductivity", "source"}, {"body_force"});
    if (input_.has("heat")) input_.refuse({"source"}, "give the source within 'heat'");
    std::vector<Material> made;
    for (const Value& item : items_of(input_, "materials")) made.push_back(material(item));
    const bool covered =
        std::ranges::any_of(made, [](const Material& m) { return m.group.empty(); });
    if (!covered && components == 1 && (!section.has("time") || waves()) &&
        (input_.has("conductivity") || (made.empty() && physics == Physics::poisson))) {
      Material& rest = made.emplace_back(Material{.source = source(section)});
      if (input_.has("conductivity"))
        read(input_["conductivity"], Property::conductivity, rest.conductivity, rest);
    }
    if (made.empty()) {
      input_["physics"].fail(fmt::format("this needs 'materials', with {}",
                                         components > 1 ? "youngs_modulus and poisson_ratio"
                                         : input_.has("time")
                                             ? "conductivity, density and specific_heat"
                                             : "conductivity"));
    }
    return made;
  }

 private:
  [[nodiscard]] bool waves() const {
    return physics == Physics::poisson && section.has("analysis") &&
           section["analysis"]["type"].text() != "static";
  }

  [[nodiscard]] std::vector<Field> source(const Value& item) const {
    const char* key = components == 1 ? "source" : "body_force";
    return fields(item.has(key) ? item : section, key);
  }

  /// One number goes to `plain`, and anything else to the properties.
  void read(const Value& value, Property property, double& plain, Material& material) const {
    std::vector<Field> each;
    for (const Value& item : value.one_or_more()) each.push_back(field(item));
    const bool in_plane = property == Property::conductivity || physics == Physics::plane_stress;
    if (each.size() == 2 &&
        (!in_plane || property == Property::poisson_ratio || property == Property::shear_modulus))
      value.fail("this takes one value, or three");
    if (each.size() == 2) each.push_back(Field(each[1]));
    if (each.size() == 1 && is_number(each[0]) && property != Property::angle &&
        property != Property::shear_modulus) {
      plain = each[0].constant;
    } else {
      material.properties[property] = each;
    }
  }

  static const Value& needed(const Value& item, const char* key) {
    if (!item.has(key)) item.fail(fmt::format("the key '{}' is missing", key));
    return item[key];
  }

  [[nodiscard]] Material material(const Value& item) const {
    if (!input_.has("heat")) {
      refuse_misplaced(item, {"conductivity", "specific_heat", "source"},
                       {"youngs_modulus", "poisson_ratio", "body_force", "shear_modulus",
                        "stiffness", "thermal_expansion", "law", "yield_stress", "hardening",
                        "plastic_modulus", "kinematic_hardening", "kinematic_modulus", "terms",
                        "initial_stress", "initial_strain"});
    }
    Material made{.group = item.has("group") ? item["group"].text() : "", .source = source(item)};
    made.formulation =
        formulation_names().value((item.has("formulation") ? item : input_)["formulation"].text());
    double unused = 0;
    if (item.has("angle")) read(item["angle"], Property::angle, unused, made);
    if (item.has("axes")) made.axes = read_axes(item["axes"]);
    components > 1 ? read_elastic(item, made) : read_thermal(item, made);
    return made;
  }

  void read_elastic(const Value& item, Material& made) const {
    read_law(item, made);
    for (const Value& part : items_of(item, "initial_stress"))
      made.initial_stress.push_back(field(part));
    for (const Value& part : items_of(item, "initial_strain"))
      made.initial_strain.push_back(field(part));
    if (item.has("density")) read(item["density"], Property::density, made.density, made);
    if (item.has("thermal_expansion"))
      read(item["thermal_expansion"], Property::thermal_expansion, made.thermal_expansion, made);
    if (item.has("stiffness")) {
      item.refuse({"youngs_modulus", "poisson_ratio", "shear_modulus"},
                  "the stiffness replaces this");
      for (const Value& row : item["stiffness"].items()) {
        for (const Value& entry : row.items()) made.stiffness.push_back(entry.real());
      }
      return;
    }
    read(needed(item, "youngs_modulus"), Property::youngs_modulus, made.youngs_modulus, made);
    read(needed(item, "poisson_ratio"), Property::poisson_ratio, made.poisson_ratio, made);
    double unused = 0;
    if (item.has("shear_modulus"))
      read(item["shear_modulus"], Property::shear_modulus, unused, made);
  }

  void read_thermal(const Value& item, Material& made) const {
    if (!item.has("conductivity") && input_.has("conductivity")) {
      read(input_["conductivity"], Property::conductivity, made.conductivity, made);
    } else if (item.has("conductivity") || physics == Physics::heat) {
      read(needed(item, "conductivity"), Property::conductivity, made.conductivity, made);
    }
    if (waves()) {
      item.refuse({"specific_heat"}, "the inertia of a wave is the density alone");
      if (item.has("density"))
        read(item["density"], Property::heat_capacity, made.heat_capacity, made);
      return;
    }
    if (!section.has("time") && !(mass_ && (item.has("density") || item.has("specific_heat"))))
      return;
    const Field capacity = blaming(item, [&] {
      return field(needed(item, "density")) * field(needed(item, "specific_heat"));
    });
    if (!is_number(capacity)) made.properties[Property::heat_capacity] = {capacity};
    if (is_number(capacity)) made.heat_capacity = capacity.constant;
  }

  const Value& input_;
  bool mass_;
};

}  // namespace

std::vector<Material> read_materials(const FieldReader& reader, bool mass) {
  return MaterialReader(reader, mass).all();
}

}  // namespace sheaf::drivers::fem
