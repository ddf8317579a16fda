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

// scaling.cpp
run::Scaling scaling();

// read.cpp
/// With `mass`, the materials' densities are for the mass matrix too.
FemProblem read_problem(run::Job& job, bool mass = false);
FemOptions read_options(const run::Job& job);
input::Origin mesh_origin(const input::Value& mesh);
/// Refuses a mesh on which the problem cannot fit before making it.
Mesh read_mesh(run::Job& job, const FemProblem& problem, const FemOptions& options);

// write.cpp
void record_plan(run::Job& job, const FemPlan& plan);
/// All but the .vtu files. All ranks call it.
void record_result(run::Job& job, run::Outputs& outputs, const Mesh& mesh,
                   const FemProblem& problem, const FemOptions& options, const FemResult& result);

}  // namespace fem
}  // namespace sheaf::drivers
