find_package(benchmark REQUIRED)

add_executable(sheaf_benchmarks main.cpp drivers/matrix_market.cpp solvers/gp.cpp solvers/kde.cpp
                                solvers/scan.cpp solvers/serial_cg.cpp solvers/tracks.cpp)
sheaf_configure(sheaf_benchmarks)
target_include_directories(sheaf_benchmarks PRIVATE .)
target_link_libraries(sheaf_benchmarks PRIVATE sheaf_runtime sheaf::formats benchmark::benchmark OpenMP::OpenMP_CXX)
sheaf_add_per_space(sheaf_benchmarks SOURCES kernels/bandwidth.cpp kernels/cholesky.cpp solvers/cg.cpp
                    solvers/kde_resident.cpp LINK benchmark::benchmark)

if(SHEAF_BUILD_TESTS)
  add_test(NAME benchmarks_run COMMAND sheaf_benchmarks --benchmark_filter=/rows:128/ --benchmark_min_time=0.001)
endif()
