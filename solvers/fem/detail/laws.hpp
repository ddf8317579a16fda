#pragma once

// A material's properties, as the general kernels need them.

#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

/// Along x, y and z, for the strains xx, yy, zz and twice xy, yz, xz. A conductivity and its
/// inverse fill the first three rows and columns. Where that depends on the temperature, the first
/// three rows of `stiffness` are the material's axes instead.
struct Law {
  double stiffness[6][6];
  double compliance[6][6];
  double expansion[6];
  double offset[6];  ///< The thermal strain beside the expansion times the rise in temperature.
};

/// At some points. They are needed only by a law that depends on them.
struct Temperatures {
  std::vector<double> now;
  std::vector<double> unstrained;
};

[[nodiscard]] bool depends_on_temperature(const Material& material, Property property);
/// Whether its stiffness or expansion does.
[[nodiscard]] bool elastic_law_depends_on_temperature(const Material& material);

[[nodiscard]] bool has_initial_state(const Material& material);
/// Adds it to the law's offset.
void add_initial_state(Physics physics, InitialState state, Law& law);

/// Rows of a plastic strain, the yield stress, and the travel of the yield surface's centre.
[[nodiscard]] std::vector<double> hardening_rows(const Plasticity& plasticity);

/// Whether its stiffness or conductivity is the same everywhere, and in every direction.
[[nodiscard]] bool is_plain(const Material& material);
/// Whether its law depends on the position, or an elastic one on the temperature.
[[nodiscard]] bool law_varies(const Material& material);

/// What a material's choice means for some cells.
[[nodiscard]] Formulation formulation_of(const FemProblem& problem, int material, Element element);

/// One for each point. Throws FemError if no material can have these properties.
[[nodiscard]] std::vector<Law> laws_at(const FemProblem& problem, int material,
                                       std::span<const double> points,
                                       const Temperatures& temperatures = {});

/// The density, or for a scalar field the heat capacity. It throws FemError where that is not
/// positive, and says what `needs` it.
[[nodiscard]] Field inertia_of(const FemProblem& problem, int material, const std::string& needs);

/// Of convection. It throws FemError where that is negative, and refers to its argument.
[[nodiscard]] Field not_negative(const Field& coefficient, int boundary);

/// The positions of the same reference points in some cells of a block, each moved by a share of
/// the way to its cell's centre.
[[nodiscard]] std::vector<double> positions_in(const Mesh& mesh, const CellBlock& block,
                                               std::int64_t first, std::int64_t count,
                                               const std::vector<Point>& points, double inward = 0);

/// (point, sample): the weights that carry values at a rule's points to others. One sample gives a
/// constant, and more the least-squares fit of the first order.
[[nodiscard]] std::vector<double> fit_weights(const Reference& element, const Quadrature& rule,
                                              const std::vector<Point>& points);

}  // namespace sheaf::detail
