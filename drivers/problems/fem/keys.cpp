#include "problems/fem/fem.hpp"
#include "problems/solver_section.hpp"

namespace sheaf::drivers::fem {
namespace {

using namespace input;

Key vector_of(std::string name, std::string help, Key item) {
  return list(std::move(name), std::move(help), std::move(item)).at_least(2).at_most(3);
}

Key mesh_key() {
  const Key box =
      section(
          "box",
          "A rectangle or brick, with the groups xmin, xmax, ymin, ymax, zmin, zmax and domain",
          {vector_of("size", "Its lengths", real("", "").above(0)).required().example("[1, 1]"),
           vector_of("cells", "Squares or cubes along each axis", integer("", "").at_least(1))
               .required()
               .example("[64, 64]"),
           choice("element", "quad4 or hex8 if left out", element_names().all()).starter("quad4"),
           vector_of("origin", "Its lowest corner", real("", "")).example("[0, 0]")})
          .starter();
  return section("mesh", "The body and its groups",
                 {path("file", "Gmsh 2.2 or 4.1, ASCII or binary").example("part.msh"), box,
                  integer("refine", "Halve every edge this many times")
                      .at_least(0)
                      .at_most(30)
                      .defaults_to("0"),
                  boolean("merge_nodes", "Join nodes at one place, where parts touch")
                      .defaults_to("false"),
                  boolean("allow_tangled", "Solve though some cells are folded in themselves")
                      .defaults_to("false")})
      .one_of({"file", "box"})
      .required();
}

Key materials_key() {
  return list(
      "materials", "One for each region; poisson needs none",
      section("", "",
              {text("group", "The region's name or number; without it, everywhere else")
                   .example("plate"),
               real("conductivity", "For poisson and heat").above(0).example("45"),
               real("density", "For transient heat").above(0).example("7850"),
               real("specific_heat", "For transient heat").above(0).example("470"),
               real("youngs_modulus", "For elasticity").above(0).example("210000"),
               real("poisson_ratio", "For elasticity: between -1 and 0.5").example("0.3"),
               expression("source", "Replaces the overall source here").example("1"),
               vector_of("body_force", "Replaces the overall body force here", expression("", ""))
                   .example("[0, -9.81]")}));
}

Key boundary_key() {
  const Key displacement = either(
      "displacement", "Fixed, by component; one value fixes them all",
      {expression("", ""), vector_of("", "", expression("", "")),
       section("", "",
               {expression("x", "Along x").example("0"), expression("y", "Along y").example("0"),
                expression("z", "Along z").example("0")})});
  const Key convection =
      section("convection", "Heat enters at coefficient * (ambient - u) per area",
              {expression("coefficient", "Of heat transfer").at_least(0).required().example("25"),
               expression("ambient", "The temperature outside").required().example("20")});
  return list(
             "boundary", "Conditions; elsewhere the body is insulated, or free",
             section(
                 "", "",
                 {text("group", "A name or number from the mesh").example("xmin"),
                  boolean("exterior", "Instead, true for the whole outer boundary").example("true"),
                  vector_of("at", "Instead, the node at this position", real("", ""))
                      .example("[0, 0]"),
                  expression("where",
                             "Instead, the outer faces, or else the nodes, where this holds")
                      .example("\"x < 1e-9\""),
                  text("name", "Its name in the results; the group's if left out")
                      .example("support"),
                  expression("value", "Fixed, for poisson and heat").example("0"),
                  expression("flux", "Heat entering, per area").example("1"),
                  expression("power", "Heat entering in total, spread evenly").example("1"),
                  convection, displacement,
                  vector_of("traction", "Force per area, or per length of a curve on a solid",
                            expression("", ""))
                      .example("[0, 1]"),
                  expression("pressure", "Positive pushes inward").example("1"),
                  vector_of("force", "In total, spread evenly; on one point, a point load",
                            expression("", ""))
                      .example("[0, -1]")})
                 .one_of({"group", "exterior", "at", "where"}))
      .starter("- {exterior: true, value: 0}\n");
}

Key time_key() {
  return section(
      "time", "Makes heat transient, from time 0",
      {real("end", "The last time").above(0).required().example("60"),
       real("step", "Shortened if need be, to divide the end").above(0).required().example("0.5"),
       real("theta", "1 is backward Euler, 0.5 Crank-Nicolson")
           .at_least(0.5)
           .at_most(1)
           .defaults_to("1"),
       expression("initial", "The temperature at time 0").defaults_to("0"),
       integer("output_every", "Steps between files; about 100 files at most if left out")
           .at_least(1)
           .at_most(1e9)
           .example("10")});
}

}  // namespace

const Names<Physics>& physics_names() {
  static const Names<Physics> names{{{"poisson", Physics::poisson},
                                     {"heat", Physics::heat},
                                     {"plane_stress", Physics::plane_stress},
                                     {"plane_strain", Physics::plane_strain},
                                     {"elasticity", Physics::elasticity}}};
  return names;
}

const Names<Element>& element_names() {
  static const Names<Element> names = [] {
    using enum Element;
    Names<Element> all;
    for (const Element e : {tri3, tri6, quad4, quad8, quad9, tet4, tet10, hex8, hex20, hex27})
      all.entries.emplace_back(to_string(e), e);
    return all;
  }();
  return names;
}

std::vector<Key> keys() {
  Key solver = solver_key(FemOptions{}.solver.preconditioner);
  solver.children.push_back(choice("storage",
                                   "auto takes CSR for amg and direct, else the fewest bytes",
                                   storage_names().all())
                                .defaults_to("auto"));
  return {
      mesh_key(),
      choice("physics", "The equation", physics_names().all()).required().example("poisson"),
      real("thickness", "Of a plane body").above(0).defaults_to("1"),
      real("conductivity", "Where no material gives one; 1 for poisson if left out")
          .above(0)
          .example("1"),
      expression("source", "Heat made per volume; f in -div(k grad u) = f").starter("1"),
      vector_of("body_force", "Force per volume", expression("", "")).example("[0, -9.81]"),
      integer("quadrature", "Gauss points per axis for the stiffness; chosen by cell if left out")
          .at_least(2)
          .at_most(12)
          .example("3"),
      materials_key(),
      boundary_key(),
      time_key(),
      map("probes", "Points at which to report the solution", vector_of("", "", real("", "")))
          .starter("{centre: [0.5, 0.5]}"),
      solver};
}

}  // namespace sheaf::drivers::fem
