#pragma once

#include "run/job.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::drivers {

run::Problem fem_problem();

namespace fem {

// keys.cpp
const input::Names<Physics>& physics_names();
const input::Names<Element>& element_names();
std::vector<input::Key> keys();

// read.cpp
FemProblem read_problem(run::Job& job);
Mesh read_mesh(run::Job& job);

// write.cpp
void write_fields(const std::filesystem::path& file, const Mesh& mesh, Physics physics,
                  const FemState& state, const formats::FileProgress& progress);
void record_plan(run::Job& job, const FemPlan& plan);
/// The numbers of a solve that converged, and their pictures.
void record_fields(run::Job& job, const Mesh& mesh, const FemProblem& problem,
                   const FemResult& result);
void record_histories(run::Job& job, run::Outputs& outputs, const TimeStepping& time,
                      const FemResult& result);

}  // namespace fem
}  // namespace sheaf::drivers
