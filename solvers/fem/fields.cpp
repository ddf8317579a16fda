#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf {

std::vector<double> detail::evaluate(const Field& field, std::span<const double> points,
                                     double time) {
  std::vector<double> values(points.size() / 3, field.constant);
  if (field.function) field.function(points, time, values);
  return values;
}

double von_mises(std::span<const double> stress) {
  double sum = 0;
  for (int d = 0; d < 3; ++d)
    sum += std::pow(stress[d] - stress[(d + 1) % 3], 2) / 2 + 3 * std::pow(stress[3 + d], 2);
  return std::sqrt(sum);
}

}  // namespace sheaf
