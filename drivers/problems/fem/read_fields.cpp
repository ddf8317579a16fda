#include <fmt/format.h>

#include "problems/fem/formula_of.hpp"
#include "problems/fem/reader.hpp"

namespace sheaf::drivers::fem {

using input::Value;

const std::vector<Value>& items_of(const Value& parent, const char* key) {
  static const std::vector<Value> none;
  return parent.has(key) ? parent[key].items() : none;
}

std::span<const Value> one_or_more(const Value& parent, const char* key) {
  return parent.has(key) ? parent[key].one_or_more() : std::span<const Value>();
}

std::vector<double> reals(const Value& parent, const char* key) {
  std::vector<double> numbers;
  for (const Value& item : items_of(parent, key)) numbers.push_back(item.real());
  return numbers;
}

std::array<double, 3> point_in(const Value& parent, const char* key) {
  std::array<double, 3> point{};
  std::ranges::copy(reals(parent, key), point.begin());
  return point;
}

std::vector<std::array<double, 2>> pairs_in(const Value& rows) {
  std::vector<std::array<double, 2>> pairs;
  for (const Value& row : rows.items())
    pairs.push_back({row.items()[0].real(), row.items()[1].real()});
  return pairs;
}

Axes read_axes(const Value& axes) {
  if (axes.has("cylinder")) {
    axes.refuse({"second"}, "a cylinder sets all three axes");
    return {.cylinder = Axis{point_in(axes, "point"), point_in(axes, "cylinder")}};
  }
  axes.refuse({"point"}, "only a cylinder has a point");
  const std::array<double, 3> first = point_in(axes, "first");
  return {first,
          axes.has("second") ? point_in(axes, "second") : std::array{-first[1], first[0], 0.0}};
}

void FieldReader::refuse_misplaced(const Value& parent, std::initializer_list<const char*> scalar,
                                   std::initializer_list<const char*> elastic) const {
  for (const char* key : components == 1 ? elastic : scalar) {
    if (!parent.given(key)) continue;
    parent[key].fail(fmt::format("this key is not for {}, which takes {}",
                                 job.input["physics"].text(),
                                 fmt::join(components == 1 ? scalar : elastic, ", ")));
  }
}

bool FieldReader::timed() const {
  const auto yields = [](const Value& item) {
    return item.has("yield_stress") || item.has("hardening");
  };
  return section.has("time") || (section.has("analysis") && section["analysis"].has("harmonics")) ||
         (components > 1 &&
          (section["large_deflection"].boolean() || !items_of(section, "load_steps").empty() ||
           std::ranges::any_of(items_of(section, "materials"), yields)));
}

Field FieldReader::field(const Value& value, bool capital_t_is_time) const {
  if (value.is_number()) return value.real();
  if (const auto* given = value.object<Field>()) {
    if (given->changes_in_time && !timed())
      value.fail("a function of the time has no meaning without a 'time' section");
    return *given;
  }
  if (value.has("table"))
    return blaming(value["table"], [&] { return Formula::table(pairs_in(value["table"])); });
  const input::Expression expression(value.text(), value.where());
  const auto check_time = [&](bool used) {
    if (used && !timed()) value.fail("t has no meaning without a 'time' section");
    if (used && section.has("time") && !section["time"].has("step") &&
        value.text().find_first_of("<>") != std::string::npos)
      job.note(value.where() +
                   ": a pulse shorter than a hundredth of the time may be missed; give a 'step' "
                   "shorter than any",
               "unseen_pulse");
  };
  if (expression.has_capital_t() && !capital_t_is_time) {
    const Formula formula = blaming(value, [&] { return formula_of(expression); });
    check_time(formula.uses(Formula::Operation::time));
    return formula;
  }
  if (expression.has_capital_t())
    job.note(fmt::format("{}: T is taken as the time here; write t", value.where()));
  check_time(expression.uses_time());
  if (expression.uses_time() || expression.uses_position())
    return {expression, expression.uses_time()};
  double constant = 0;
  expression(std::array<double, 3>{}, 0, {&constant, 1});
  return constant;
}

std::vector<Field> FieldReader::fields(const Value& parent, const char* key) const {
  if (!parent.has(key)) return {};
  const Value& value = parent[key];
  if (value.type() != input::Key::Type::list) return {field(value)};
  if (std::ssize(value.items()) != components) {
    value.fail(fmt::format("{} takes {} components, not {}", job.input["physics"].text(),
                           components, value.items().size()));
  }
  std::vector<Field> all;
  for (const Value& item : value.items()) all.push_back(field(item));
  return all;
}

}  // namespace sheaf::drivers::fem
