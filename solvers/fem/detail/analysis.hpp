#pragma once

#include "sheaf/solvers/fem/detail/constrained_system.hpp"
#include "sheaf/solvers/fem/detail/discretization.hpp"
#include "sheaf/solvers/fem/detail/temperature_bounds.hpp"

namespace sheaf::detail {

/// Ends an analysis whose result already says why it failed.
struct AnalysisFailed : std::exception {};

/// The steps that every kind of analysis takes. Unknowns are named v, and the field itself is
/// u = T v, as in Reduction; both are measured from the datum.
template <class Exec>
class Analysis {
 public:
  Analysis(Discretization<Exec>& discretization, const FemOptions& given, const Monitor& watcher,
           bool last_use, FemResult& begun);

  /// Runs `steps`, and completes the result whether they succeed or fail.
  void run(const std::function<void()>& steps);

  [[nodiscard]] Vector<Exec> zero() const;
  /// The reduced loads. Sets their totals.
  void load_at(double time, const Vector<Exec>& f);
  [[nodiscard]] Vector<Exec> targets_at(double time) const;
  [[nodiscard]] Vector<Exec> zero_targets() const;
  /// At the nodes here, at time 0.
  [[nodiscard]] std::vector<double> at_nodes(const NodalField& given) const;
  /// Of the nodal values here. The fixed unknowns take `held`, or zero if that is empty.
  [[nodiscard]] Vector<Exec> start_from(std::vector<double> values,
                                        const std::vector<double>& held) const;
  /// It has some of every mode, and is zero where it is fixed.
  [[nodiscard]] Vector<Exec> rough_vector() const;
  /// Of heat in time.
  [[nodiscard]] Vector<Exec> initial_temperature() const;
  [[nodiscard]] bool targets_change() const;

  /// Takes a reduced matrix for the solves that follow.
  void constrain(const CsrMatrix<Exec>& a);
  /// No more matrices will be assembled.
  void release_pattern();
  void prepare(double solves);
  /// As ConstrainedSystem::advance. Throws AnalysisFailed, with the `occasion` before the cause.
  void advance(const Vector<Exec>& load, const Vector<Exec>& targets, const Vector<Exec>& v,
               Solve kind, const Monitor& watcher, const std::string& occasion = "");
  /// The v that balances a load, from a guess of zero.
  [[nodiscard]] Vector<Exec> solve(const Vector<Exec>& load, const Vector<Exec>& targets,
                                   Solve kind, const std::string& occasion = "");
  /// Takes those of the last solve, or one for each fixed unknown.
  void take_reactions() { take_reactions(system->reactions()); }
  void take_reactions(const std::vector<double>& reactions);

  /// Sets the fields of a state.
  void describe(const Vector<Exec>& v, bool details, FemState& state);
  /// The values at the probes, fetching no more than those need.
  [[nodiscard]] std::vector<std::vector<double>> at_probes(const Vector<Exec>& v);
  /// Adds them to the probes' histories.
  void record_probes(const Vector<Exec>& v);
  /// Whether each state of a response needs its details: for its cell points, or for peaks that
  /// are not averaged across materials.
  [[nodiscard]] bool details_throughout() const {
    return options.details && (!options.cell_points.empty() || problem.materials.size() > 1);
  }
  /// Sets the result's state, probes, lines and totals. The loads' totals must be there.
  void finish(const Vector<Exec>& v);
  void check_locking(const FemState& state);
  void add_notes(const Notes& notes);

  Exec exec;
  Discretization<Exec>& discrete;
  const FemProblem& problem;
  const Subdomain& part;
  const FemOptions& options;
  const Monitor& monitor;
  FemResult& result;
  int components;
  std::optional<ConstrainedSystem<Exec>> system;
  /// If set, it takes the place of the linear laws in `describe`. It is given u.
  std::function<void(const Vector<Exec>&, bool details, FemState&)> describe_cells;

 private:
  void fail(SolveStatus status, const std::exception& error);
  void advise_on_solver();

  bool last_use_;
  std::vector<int> probed_;  ///< The unknowns that probes read.
  Vector<Exec, int> probed_there_;
  Vector<Exec> probed_values_;
  std::vector<double> sparse_values_;
};

// statics.cpp

/// With its load cases.
template <class Exec>
void run_statics(Analysis<Exec>& analysis);

/// Solves for the chosen loads, sets the result's fields and totals, and returns v.
template <class Exec>
Vector<Exec> solve_static(Analysis<Exec>& analysis, const std::string& occasion);

// transient_heat.cpp

template <class Exec>
void run_transient_heat(Analysis<Exec>& analysis, TemperatureBounds& bounds);

// modes.cpp

/// The shapes of result.modes, as v.
template <class Exec>
std::vector<Vector<Exec>> find_modes(Analysis<Exec>& analysis, const CsrMatrix<Exec>& stiffness,
                                     const CsrMatrix<Exec>& mass);

/// With a stiffness over all unknowns.
template <class Exec>
void record_modes(Analysis<Exec>& analysis, const CsrMatrix<Exec>& stiffness);

template <class Exec>
void run_modes(Analysis<Exec>& analysis);

template <class Exec>
void run_buckling(Analysis<Exec>& analysis);

// harmonic.cpp and dynamics.cpp

template <class Exec>
void run_harmonic(Analysis<Exec>& analysis);

template <class Exec>
void run_dynamic(Analysis<Exec>& analysis);

// nonlinear.cpp

template <class Exec>
void run_nonlinear(Analysis<Exec>& analysis, TemperatureBounds& bounds);

}  // namespace sheaf::detail
