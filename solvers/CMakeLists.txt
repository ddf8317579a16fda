add_library(sheaf_solvers STATIC space.cpp linear/layout.cpp linear/linear.cpp linear/sources.cpp)
add_library(sheaf::solvers ALIAS sheaf_solvers)
set_target_properties(sheaf_solvers PROPERTIES EXPORT_NAME solvers)
sheaf_configure(sheaf_solvers)
target_link_libraries(sheaf_solvers PUBLIC sheaf::kernels PRIVATE Kokkos::kokkoskernels)

sheaf_add_per_space(
  sheaf_solvers
  SOURCES linear/cg.cpp
          linear/incomplete_cholesky.cpp
          linear/jacobi.cpp
          linear/operators.cpp
          linear/solve_on.cpp
          linear/system_solver.cpp)
