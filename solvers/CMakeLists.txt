# The sources that need no Kokkos stay clear of its compiler wrapper.
add_library(
  sheaf_solvers_host OBJECT
  eigen/small_dense.cpp
  fem/analysis_checks.cpp
  fem/balance.cpp
  fem/boundaries.cpp
  fem/boundary_group.cpp
  fem/box.cpp
  fem/constraints.cpp
  fem/datum.cpp
  fem/describe.cpp
  fem/element.cpp
  fem/fem.cpp
  fem/fields.cpp
  fem/free_motions.cpp
  fem/joint_balance.cpp
  fem/joint_turning.cpp
  fem/joints.cpp
  fem/knots.cpp
  fem/laws.cpp
  fem/locking.cpp
  fem/march_records.cpp
  fem/marks.cpp
  fem/material_sites.cpp
  fem/memory.cpp
  fem/mesh.cpp
  fem/mesh_parts.cpp
  fem/model.cpp
  fem/node_order.cpp
  fem/nonlinear_checks.cpp
  fem/oscillators.cpp
  fem/outline.cpp
  fem/partition.cpp
  fem/probes.cpp
  fem/quadrature.cpp
  fem/readings.cpp
  fem/refine.cpp
  fem/spread.cpp
  fem/subdomain.cpp
  fem/supports.cpp
  fem/temperature_bounds.cpp
  fem/touching.cpp
  gp/cross_validation.cpp
  gp/evaluations.cpp
  gp/exact_posterior.cpp
  gp/gp.cpp
  gp/jitter.cpp
  gp/matern.cpp
  gp/mean_basis.cpp
  gp/memory.cpp
  gp/metric.cpp
  gp/minimize.cpp
  gp/parameter_set.cpp
  gp/places.cpp
  gp/quasi_newton.cpp
  gp/rank_engine.cpp
  gp/repeats.cpp
  gp/scaled_data.cpp
  gp/scores.cpp
  gp/scoring.cpp
  gp/state.cpp
  gp/survey.cpp
  gp/train.cpp
  gp/variogram.cpp
  gp/vecchia_posterior.cpp
  kde/checks.cpp
  kde/choice.cpp
  kde/climb.cpp
  kde/comparison.cpp
  kde/components.cpp
  kde/contours.cpp
  kde/cross_validation.cpp
  kde/kde.cpp
  kde/log_density.cpp
  kde/modes.cpp
  kde/moments.cpp
  kde/orientations.cpp
  kde/plan.cpp
  kde/refined_modes.cpp
  kde/regions.cpp
  kde/replicates.cpp
  kde/series.cpp
  kde/summation.cpp
  kde/supports.cpp
  linear/costs.cpp
  linear/fronts.cpp
  linear/method_choice.cpp
  linear/outcome.cpp
  linear/ritz_values.cpp
  linear/sparse_factor.cpp
  linear/stopping_rule.cpp
  linear/storage.cpp
  memory.cpp
  scan/adjustments.cpp
  scan/candidates.cpp
  scan/census.cpp
  scan/channels.cpp
  scan/checks.cpp
  scan/clusters.cpp
  scan/columns.cpp
  scan/counts.cpp
  scan/draws.cpp
  scan/draws_ahead.cpp
  scan/listing.cpp
  scan/notes.cpp
  scan/period.cpp
  scan/reach.cpp
  scan/region.cpp
  scan/rounding.cpp
  scan/rounds.cpp
  scan/scan.cpp
  scan/sites.cpp
  scan/sizes.cpp
  scan/strips.cpp
  scan/study.cpp
  scan/tallies.cpp
  tracks/advice.cpp
  tracks/encounters.cpp
  tracks/movement.cpp
  tracks/parts.cpp
  tracks/paths.cpp
  tracks/polygon.cpp
  tracks/routes.cpp
  tracks/store.cpp
  tracks/target_index.cpp
  tracks/targets.cpp
  tracks/visits.cpp
  workload.cpp)
# Fused multiply-adds would change the draws, and break ties in distance differently.
set_source_files_properties(scan/census.cpp scan/clusters.cpp scan/draws.cpp scan/neighbours.cpp scan/reach.cpp
                            scan/rounding.cpp scan/sites.cpp scan/tallies.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Lets the compiler turn the bounds' choices into SIMD selects.
set_source_files_properties(scan/engine.cpp scan/sum_engine.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
sheaf_configure(sheaf_solvers_host)
target_link_libraries(sheaf_solvers_host PRIVATE OpenMP::OpenMP_CXX)
sheaf_precompile(sheaf_solvers_host)

add_library(sheaf_solvers STATIC $<TARGET_OBJECTS:sheaf_solvers_host> array.cpp engines.cpp scope.cpp space.cpp
                                 eigen/eigen.cpp fem/formula.cpp gp/chain.cpp linear/layout.cpp
                                 linear/linear.cpp linear/partition.cpp linear/sources.cpp
                                 linear/symmetric_part.cpp)
add_library(sheaf::solvers ALIAS sheaf_solvers)
set_target_properties(sheaf_solvers PROPERTIES EXPORT_NAME solvers)
sheaf_configure(sheaf_solvers)
target_sources(sheaf_solvers PRIVATE ceilings.cpp device_start.cpp)
target_link_libraries(sheaf_solvers PUBLIC sheaf::kernels PRIVATE Kokkos::kokkoskernels
                                                                 $<BUILD_INTERFACE:${SHEAF_LBFGSB_LIBRARY}>)

sheaf_add_per_space(
  sheaf_solvers
  SOURCES fem/algebra.cpp
          fem/analysis.cpp
          fem/constrained_system.cpp
          fem/continuum.cpp
          fem/device_mesh.cpp
          fem/discretization.cpp
          fem/dynamics.cpp
          fem/engine.cpp
          fem/free_couplings.cpp
          fem/harmonic.cpp
          fem/heat_equations.cpp
          fem/integrals.cpp
          fem/loads.cpp
          fem/modes.cpp
          fem/nonlinear.cpp
          fem/point_recovery.cpp
          fem/recovery.cpp
          fem/solid_equations.cpp
          fem/statics.cpp
          fem/stiffness.cpp
          fem/stresses.cpp
          fem/surface.cpp
          fem/topology.cpp
          fem/transient_heat.cpp
          gp/engine.cpp
          gp/tiles.cpp
          gp/vecchia_engine.cpp
          kde/engine.cpp
          eigen/engine.cpp
          eigen/lanczos.cpp
          eigen/lobpcg.cpp
          eigen/pencil.cpp
          eigen/search.cpp
          linear/band_engine.cpp
          linear/cg.cpp
          linear/engine.cpp
          linear/factors.cpp
          linear/hierarchy.cpp
          linear/incomplete_cholesky.cpp
          linear/incomplete_lu.cpp
          linear/jacobi.cpp
          linear/krylov.cpp
          linear/matrix_free.cpp
          linear/multigrid.cpp
          linear/operators.cpp
          linear/refinement.cpp
          linear/solve_on.cpp
          linear/stored_system.cpp
          linear/system_facts.cpp
          linear/system_solver.cpp
          scan/engine.cpp
          scan/neighbours.cpp
          scan/sum_engine.cpp
          tracks/engine.cpp
          tracks/path_engine.cpp)
sheaf_precompile(sheaf_solvers <Kokkos_Core.hpp>)
sheaf_precompile(sheaf_solvers_OpenMP <Kokkos_Core.hpp>)
