#pragma once

#include "run/job.hpp"
#include "sheaf/formats/vtk.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::drivers {

run::Problem fem_problem();

namespace fem {

// keys.cpp
const input::Names<Physics>& physics_names();
const input::Names<Element>& element_names();
const input::Names<AnalysisType>& analysis_names();
const input::Names<MassMatrix>& mass_names();
const input::Names<Formulation>& formulation_names();
std::vector<input::Key> keys();
std::vector<input::Key> output_keys();

// nonlinear_keys.cpp
input::Key pairs_key(std::string name, std::string help);
/// An expression or an either, which then takes a table in the temperature too.
input::Key or_table(input::Key key);
std::vector<input::Key> law_keys();
std::vector<input::Key> nonlinear_keys();

// scaling.cpp
run::Scaling scaling();

// read.cpp

struct Loaded {
  FemProblem problem;
  FemOptions options;
  Mesh mesh;
};

FemOptions read_options(const run::Job& job);
/// With `mass`, it is for a FemModel: the densities are for the mass matrix too, and the mesh is
/// whole. It refuses a mesh on which the problem cannot fit before making it.
Loaded read_all(run::Job& job, bool mass = false);
/// Of the whole input.
input::Origin origin_in(const input::Value& input);

// describe.cpp
run::Describe describe;

// deck.cpp
void check_deck(run::Job& job);
void solve_deck(run::Job& job, run::Outputs& outputs);

/// An analysis that has ended.
struct Solved {
  const Mesh& mesh;
  const FemProblem& problem;
  const FemOptions& options;
  const FemResult& result;
  std::string prefix;  ///< Of its files and tables.

  /// It converged, or kept the last increment that did.
  [[nodiscard]] bool has_fields() const { return result.solve.converged || result.stopped_short; }
};

// write.cpp
void record_plan(run::Job& job, const FemPlan& plan);
void record_groups(run::Job& job, const Mesh& mesh);
/// All but the .vtu files. All ranks call it.
void record_result(run::Job& job, run::Outputs& outputs, const Solved& solved);

/// tables.cpp: the CSV files and their charts.
void record_tables(run::Job& job, run::Outputs& outputs, const Solved& solved);

/// keep.cpp: the arrays that a caller keeps.
void keep_fields(run::Kept& kept, const Solved& solved);

/// figures.cpp: the body and its fields. All ranks call it.
void draw_result(run::Job& job, const Solved& solved);

/// files.cpp: the .vtu files, if they are wanted. All ranks make the same calls.
class FieldFiles {
 public:
  /// `node_numbers` are for the whole mesh, or empty.
  FieldFiles(run::Job& job, run::Outputs& outputs, const Mesh& mesh,
             std::vector<double> node_numbers = {});

  [[nodiscard]] bool wanted() const { return wanted_; }
  /// One of a series in time or in frequency.
  void write_step(const std::string& prefix, const FemProblem& problem, const FemState& state);
  void write_result(const Solved& solved);

 private:
  std::string write(const std::string& stem, Physics physics, const FemState& state,
                    const std::vector<double>& temperature = {});

  run::Job& job_;
  run::Outputs& outputs_;
  const Mesh& mesh_;
  std::vector<double> node_numbers_;
  bool wanted_;
  std::map<std::string, std::vector<formats::PvdStep>> series_;
};

}  // namespace fem
}  // namespace sheaf::drivers
