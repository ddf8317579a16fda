#include <fmt/format.h>

#include "input/expression.hpp"
#include "problems/fem/reader.hpp"

namespace sheaf::drivers::fem {

using input::Value;

const std::vector<Value>& items_of(const Value& parent, const char* key) {
  static const std::vector<Value> none;
  return parent.has(key) ? parent[key].items() : none;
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

Field FieldReader::field(const Value& value, bool capital_t_is_time) const {
  if (value.is_number()) return value.real();
  if (const auto* given = value.object<Field>()) {
    if (given->changes_in_time && !section.has("time"))
      value.fail("a function of the time has no meaning without a 'time' section");
    return *given;
  }
  const input::Expression expression(value.text(), value.where());
  if (expression.has_capital_t()) {
    if (!capital_t_is_time)
      value.fail(
          "T is the temperature, on which nothing can depend in a linear problem; the time is t");
    job.note(fmt::format("{}: T is taken as the time here; write t", value.where()));
  }
  if (expression.uses_time() && !section.has("time"))
    value.fail("t has no meaning without a 'time' section");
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
