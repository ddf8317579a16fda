#include <algorithm>
#include <functional>
#include <stdexcept>

#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf {

Field::Field(const Formula& formula) : changes_in_time(formula.uses(Formula::Operation::time)) {
  if (formula.uses(Formula::Operation::temperature)) {
    of_temperature = std::make_shared<const Formula>(formula);
    return;
  }
  function = [formula](std::span<const double> points, double time, std::span<double> values) {
    for (std::int64_t p = 0; p < std::ssize(values); ++p)
      values[p] = formula(0, detail::point_of(points, p), time);
  };
}

Field operator*(const Field& a, const Field& b) {
  if (a.of_temperature || b.of_temperature) {
    if (a.function || b.function)
      throw std::invalid_argument(
          "what depends on T can be multiplied only by a number or a formula, not by a function");
    return (a.of_temperature ? *a.of_temperature : Formula(a.constant)) *
           (b.of_temperature ? *b.of_temperature : Formula(b.constant));
  }
  if (!a.function && !b.function) return a.constant * b.constant;
  return {[a, b](std::span<const double> points, double time, std::span<double> values) {
            std::ranges::transform(detail::evaluate(a, points, time),
                                   detail::evaluate(b, points, time), values.begin(),
                                   std::multiplies());
          },
          a.changes_in_time || b.changes_in_time};
}

std::vector<double> detail::evaluate(const Field& field, std::span<const double> points,
                                     double time) {
  std::vector<double> values(points.size() / 3, field.constant);
  if (field.function) field.function(points, time, values);
  return values;
}

std::vector<double> detail::evaluate_at(const Field& field, std::span<const double> points,
                                        std::span<const double> temperatures) {
  if (!field.of_temperature) return evaluate(field, points, 0.0);
  std::vector<double> values(temperatures.size());
#pragma omp parallel for if (values.size() > 10000)
  for (std::int64_t p = 0; p < std::ssize(values); ++p)
    values[p] = (*field.of_temperature)(temperatures[p], point_of(points, p));
  return values;
}

}  // namespace sheaf
