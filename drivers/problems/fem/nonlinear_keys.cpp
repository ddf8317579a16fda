#include <fmt/format.h>

#include "problems/fem/fem.hpp"

namespace sheaf::drivers::fem {

using namespace input;

Key pairs_key(std::string name, std::string help) {
  return list(std::move(name), std::move(help), list("", "", real("", "")).at_least(2).at_most(2))
      .at_least(1);
}

Key or_table(Key key) {
  if (key.type != Key::Type::either) {
    Key scalar = expression("", "");
    scalar.low = key.low;
    scalar.above_low = key.above_low;
    key.type = Key::Type::either;
    key.children = {scalar};
  }
  key.children.push_back(section(
      "", "",
      {pairs_key("table", "Rows of T and the value; linear between them, and constant beyond")
           .required()
           .example("[[20, 50], [800, 27]]")}));
  return key;
}

std::vector<Key> law_keys() {
  return {
      choice("law", "The others are rubbers, and a foam, in large deflection; hooke if left out",
             {"hooke", "neo_hookean", "ogden", "foam"})
          .example("hooke"),
      pairs_key("terms", "Of ogden and foam: rows of a share of the shear modulus, and an exponent")
          .example("[[0.8, 2], [0.2, -2]]"),
      real("yield_stress", "Makes it plastic, by von Mises").above(0).example("250"),
      pairs_key("hardening",
                "Instead, rows of the plastic strain, from 0, and the true yield stress")
          .example("[[0, 250], [0.1, 400]]"),
      real("plastic_modulus",
           "Yield stress gained per plastic strain, beyond any rows; 0 if left out")
          .at_least(0)
          .example("2000"),
      pairs_key(
          "kinematic_hardening",
          "Rows of the plastic strain and the travel of the yield surface's centre, both from 0")
          .example("[[0, 0], [0.1, 150]]"),
      real("kinematic_modulus", "That travel per plastic strain, beyond any rows; 0 if left out")
          .at_least(0)
          .example("2000")};
}

std::vector<Key> nonlinear_keys() {
  const Increments increments;
  const NewtonOptions newton;
  const auto share = [](const char* name, const char* help) {
    return real(name, help).above(0).at_most(1);
  };
  return {
      boolean("large_deflection", "Equilibrium holds in the deformed shape, which pressures follow")
          .defaults_to("false"),
      section("increments", "Shares of a load step, which shrink and grow by themselves",
              {share("first", "0.1 if left out").example(fmt::to_string(increments.first)),
               share("shortest", "The run fails if one this short does")
                   .defaults_to(fmt::to_string(increments.shortest)),
               share("longest", "0.25, or the first, if left out")
                   .example(fmt::to_string(increments.longest))}),
      section("newton", "Newton's method, for a nonlinear problem",
              {real("tolerance", "Of the residual over the forces that act")
                   .above(0)
                   .defaults_to(fmt::to_string(newton.tolerance)),
               integer("max_iterations", "In one increment")
                   .at_least(1)
                   .at_most(1e6)
                   .defaults_to(std::to_string(newton.max_iterations)),
               expression("initial",
                          "Where steady heat starts; the mean of the fixed and ambient "
                          "temperatures if left out")
                   .example("300")}),
      real("stefan_boltzmann", "For radiation; 5.670374419e-8 W / (m^2 K^4) if left out")
          .above(0)
          .example("5.67e-8"),
      real("absolute_zero", "For radiation; -273.15 in degrees Celsius, and 0 if left out")
          .example("-273.15")};
}

}  // namespace sheaf::drivers::fem
