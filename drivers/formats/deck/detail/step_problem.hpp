#pragma once

#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/result_table.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::formats::detail::deck {

/// Where the steps so far have left the whole mesh. Each is empty until a step sets it.
struct Carried {
  std::vector<double> displacement;
  std::vector<double> velocity;
  std::vector<double> temperature;
  std::shared_ptr<const BodyState> body;
  std::vector<double> eigenvalues;  ///< Of the last *FREQUENCY.
};

/// A degree of freedom of the deck, as a sum of the mesh's unknowns and of prescribed values.
struct Form {
  std::vector<NodeTerm> terms;
  std::vector<std::pair<const Given*, double>> givens;

  void add(const Form& other, double weight);
};

/// Of a field that is the same everywhere.
inline double value_at(const Field& field, double time) {
  double value = field.constant;
  if (field.function) field.function(Point{}, time, {&value, 1});
  return value;
}

/// A degree of freedom that is not linear in the places of some of the mesh's nodes.
struct Gauge {
  std::vector<int> nodes;
  std::function<double(std::span<const Point>)> at;
};

/// One step as a problem for the solver. A node outside the body, such as that of a rigid body or
/// the far end of a spring, has no unknowns: a Form stands for each of its degrees of freedom.
class StepProblem {
 public:
  /// Throws InputError.
  StepProblem(const Model& deck, const Step& own, const Carried& carried);

  /// Throws InputError at the line that the fault comes from.
  [[noreturn]] void blame(const FemError& error) const;

  /// Along the node's own axes, unless `global`. Nothing if the deck leaves it undecided.
  [[nodiscard]] std::optional<Form> form(const Freedom& freedom, bool global) const;
  [[nodiscard]] Field prescribed(const Form& form) const;
  [[nodiscard]] std::array<Point, 3> axes_of(int node) const;
  /// In a body with these displacements. Nothing unless the degree of freedom has a Gauge.
  [[nodiscard]] std::optional<double> gauged(const Freedom& freedom,
                                             const std::vector<double>& displacement) const;
  [[nodiscard]] const Region& region_of(int cell) const {
    return model.properties->regions[model.properties->region_of[cell]].in_step(step.number);
  }

  const Model& model;
  const Step& step;
  FemProblem problem;
  int components = 1;
  bool in_increments =
      false;  ///< A nonlinear static step, in which the solver's time goes from 0 to 1.

 private:
  [[nodiscard]] Field field(const Given& given, double scale = 1) const;
  /// The same, but in increments it moves from Given::before.
  [[nodiscard]] Field ramp(const Given& given, double scale = 1) const;
  [[nodiscard]] bool applies(int freedom) const {
    return (freedom == temperature_freedom) == step.thermal;
  }
  [[nodiscard]] Form needed_form(const Freedom& freedom, bool global, const Place& place) const;
  [[nodiscard]] std::vector<NodalField> nodal(const std::map<Freedom, double>& given,
                                              const std::vector<double>& carried) const;
  Boundary& add_boundary(std::string name, std::vector<CellBlock> cells, const Place& place);

  void add_materials();
  [[nodiscard]] double density_of(const Region& region, const std::vector<int>& cells) const;
  void add_nonlinearity(const Carried& carried);
  void add_coupling(const Coupling& coupling);
  void add_supports(const Carried& carried);
  void add_equations();
  void refuse_loose_joints() const;
  void add_springs_and_masses();
  void add_dashpots();
  void add_point_loads();
  void add_face_loads();
  void add_body_load(const std::string& label, const std::vector<int>& cells, const Given& given,
                     bool imaginary);
  void add_spin(const std::vector<int>& cells, const Given& given, const Axis& axis);
  void add_temperature(const Carried& carried);
  void add_time(const Carried& carried);
  [[nodiscard]] double time_to_settle(const Carried& carried) const;

  // step_gauges.cpp
  [[nodiscard]] std::vector<Point> places_of(const std::vector<int>& nodes,
                                             const std::vector<double>& displacement) const;
  [[nodiscard]] bool bodies_can_turn() const;
  void add_gauges(const Coupling& coupling);
  void add_mpc(const Mpc& mpc);
  void add_joint(NonlinearJoint joint, const Place& place);
  void hold_gauges(const Carried& carried);
  void load_gauge(const Gauge& gauge, const Given& given);

  std::map<Freedom, Form> loose_;  ///< Along x, y and z, but for those in the next.
  /// The first of each three that supports decide, and so hold along the node's own axes.
  std::set<Freedom> along_own_axes_;
  std::map<Freedom, Gauge> gauges_;
  /// The first of the three rotations of each rigid body that has gauges, and the nodes that tell
  /// them.
  std::map<Freedom, std::vector<int>> turning_;
  std::map<FemError::Part, std::vector<Place>> places_;
};

/// prints.cpp: what *NODE PRINT and *EL PRINT ask for.
class Printer {
 public:
  /// Asks for what the step's tables need.
  static void prepare(const StepProblem& step, FemOptions& options);

  /// All ranks call it. `last` prints whatever the frequencies say.
  void print(const StepProblem& step, const FemState& state, bool last, const Communicator& ranks);

  [[nodiscard]] std::map<std::string, ResultTable> tables() &&;

 private:
  struct Rows {
    std::vector<double> steps, increments, times, frequencies, points;
    std::vector<std::string> parts, sets, labels;
    std::vector<std::vector<double>> values;
  };

  void add(const std::string& table, const Print& print, std::string label, int point,
           std::span<const double> values);
  void print_nodes(const StepProblem& step, const Print& print, const std::string& variable,
                   const std::vector<double>& nodal, double time);
  void print_cells(const StepProblem& step, const Print& print, const FemState& state,
                   const Communicator& ranks);

  void print_sums(const StepProblem& step, const Print& print, const std::vector<int>& cells,
                  const std::vector<double>& energies);

  std::map<std::string, Rows> rows_;
  int step_ = 0;
  int increment_ = 0;
  double time_ = 0;
  double frequency_ = 0;  ///< Of periodic loads.
  std::string part_;
};

}  // namespace sheaf::formats::detail::deck
