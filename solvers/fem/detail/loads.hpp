#pragma once

#include "sheaf/solvers/fem/detail/algebra.hpp"
#include "sheaf/solvers/fem/detail/assembly.hpp"
#include "sheaf/solvers/fem/detail/continuum.hpp"

namespace sheaf::detail {

/// Which of a problem's loads act.
struct LoadChoice {
  const LoadCase* load_case = nullptr;  ///< Or a step. Null for the loads that name none.
  bool imaginary = false;               ///< Of loads with a phase; otherwise their real part.
  double factor = 1;                    ///< As in LoadStep.
};

/// The boundaries' cells in a subdomain, and all that acts on them and on the body. In a nonlinear
/// problem, what depends on the solution is left to its Equations.
template <class Exec>
class Loads {
 public:
  struct Side {
    Cells cells;
    int outward;
  };

  /// All ranks construct it together. It refers to the body and the subdomain.
  Loads(Continuum<Exec>& body, const Subdomain& part,
        const std::vector<std::vector<Patch>>& boundaries);

  /// In a linear problem, it also sets the body's temperature.
  void choose(const LoadChoice& choice);
  [[nodiscard]] const NodalField* temperature() const;
  [[nodiscard]] bool change_in_time() const;
  /// How much of one of a boundary's loads acts, but for its phase.
  [[nodiscard]] double share_of(const Boundary& boundary, const Field& field) const;
  /// Null if the body does not spin. Otherwise `square` is that of its speed.
  [[nodiscard]] const Axis* spin(double& square) const;

  /// Adds weight times the loads to f, and sets their totals in `result`. Ambient temperatures are
  /// measured from `level`.
  void add(double time, double weight, double level, const Vector<Exec>& f, FemResult& result);

  /// Adds what depends on u to the totals: the rest of convection, and the reactions of springs.
  void add_responses(double time, const Vector<Exec>& u, FemResult& result);

  /// By rows, a boundary's remote force times its arm, less the same of the tractions that stand
  /// for its moment.
  [[nodiscard]] std::array<double, 9> remote_moments(std::size_t boundary) const;

  /// Of a boundary that carries a load, a spring or a mass.
  [[nodiscard]] const std::vector<Side>& sides(std::size_t boundary) const {
    return sides_[boundary];
  }
  /// Its length, area or volume, or its count of points, where a total is spread over that.
  [[nodiscard]] double measure(std::size_t boundary) const { return spreads_[boundary].measure; }
  /// Cells one dimension below a plane body, and the body itself, extend through its thickness.
  [[nodiscard]] double depth(const Cells& cells) const {
    return cells.dimension > 0 ? problem_.thickness : 1;
  }

  std::optional<NodalField> heat_solution;  ///< Of FemProblem::heat, once it is known.

 private:
  struct Spread {
    double measure = 0;
    Point centroid{};
    std::array<double, 9> inertia{};  ///< About the centroid, for a unit density.
  };

  /// Adds scale times a field to one component, or with -1 along the normal.
  using Adder =
      std::function<void(const Cells& cells, const Field& field, double scale, int component)>;

  [[nodiscard]] double integral(std::size_t boundary, const Field& field);
  void measure_up(std::size_t boundary);
  void add_inertial(const Cells& cells, const Field& density, double scale, const Adder& add) const;
  void add_moment(std::size_t boundary, double time, const Adder& add) const;
  void add_nodal(double time, double weight, const Vector<Exec>& f, Point& total) const;
  [[nodiscard]] int points_for(const Cells& cells) const;
  [[nodiscard]] double share_of_phase(double phase) const;
  [[nodiscard]] double factor_of(const Field& field, bool common) const {
    return common && !field.changes_in_time ? choice_.factor : 1;
  }

  Continuum<Exec>& body_;
  DeviceMesh<Exec>& mesh_;
  const FemProblem& problem_;
  const Subdomain& part_;
  int components_;
  bool linear_;
  std::vector<std::vector<Side>> sides_;
  std::vector<Spread> spreads_;
  LoadChoice choice_;
  const std::vector<Field>* gravity_ = nullptr;
  const Rotation* rotation_ = nullptr;
};

}  // namespace sheaf::detail
