find_package(GTest REQUIRED)

add_executable(
  sheaf_tests
  main.cpp
  support/files.cpp
  support/mutate.cpp
  support/program.cpp
  backports_test.cpp
  fuzz/seeded_test.cpp
  fuzz/targets.cpp
  kernels/blas_kernels_test.cpp
  kernels/occupancy_test.cpp
  layers_test.cpp
  solvers/accuracy_test.cpp
  solvers/classes_test.cpp
  solvers/components_test.cpp
  solvers/fem_accuracy_test.cpp
  solvers/fem_analyses_test.cpp
  solvers/fem_elements_test.cpp
  solvers/fem_test.cpp
  solvers/gp_inputs_test.cpp
  solvers/gp_test.cpp
  solvers/gp_training_test.cpp
  solvers/gp_vecchia_test.cpp
  solvers/kde_features_test.cpp
  solvers/kde_sums_test.cpp
  solvers/kde_test.cpp
  solvers/linear_test.cpp
  solvers/linear_reference_test.cpp
  solvers/method_choice_test.cpp
  solvers/scan_expectations_test.cpp
  solvers/scan_models_test.cpp
  solvers/scan_rules_test.cpp
  solvers/scan_test.cpp
  solvers/tracks_movement_test.cpp
  solvers/tracks_shapes_test.cpp
  solvers/tracks_test.cpp
  solvers/tracks_visits_test.cpp
  drivers/agreement_test.cpp
  drivers/arrow_test.cpp
  drivers/checkpoint_test.cpp
  drivers/command_line_test.cpp
  drivers/fem_checkpoint_test.cpp
  drivers/fem_driver_test.cpp
  drivers/fem_parts_test.cpp
  drivers/fem_ranks_test.cpp
  drivers/gmsh_test.cpp
  drivers/gp_checkpoint_test.cpp
  drivers/gp_driver_test.cpp
  drivers/gp_model_file_test.cpp
  drivers/gp_ranks_test.cpp
  drivers/gp_reference_test.cpp
  drivers/gp_spatial_test.cpp
  drivers/input_test.cpp
  drivers/kde_driver_test.cpp
  drivers/kde_reference_test.cpp
  drivers/limits_test.cpp
  drivers/linear_driver_test.cpp
  drivers/matrix_market_test.cpp
  drivers/memory_test.cpp
  drivers/methods_test.cpp
  drivers/outputs_test.cpp
  drivers/problem_files_test.cpp
  drivers/ranks_test.cpp
  drivers/replicate_ranks_test.cpp
  drivers/scan_driver_test.cpp
  drivers/scan_files_test.cpp
  drivers/scan_reference_test.cpp
  drivers/scan_satscan_test.cpp
  drivers/space_choice_test.cpp
  drivers/stored_test.cpp
  drivers/table_batches_test.cpp
  drivers/table_test.cpp
  drivers/time_test.cpp
  drivers/tracks_driver_test.cpp
  drivers/tracks_queries_test.cpp
  drivers/tracks_ranks_test.cpp
  drivers/tracks_reference_test.cpp
  drivers/vtk_test.cpp
  drivers/report_page_test.cpp
  drivers/report_test.cpp)
sheaf_configure(sheaf_tests)
target_include_directories(sheaf_tests PRIVATE .)
target_link_libraries(sheaf_tests PRIVATE sheaf_runtime sheaf_text GTest::gmock ZLIB::ZLIB)
target_compile_definitions(sheaf_tests PRIVATE SHEAF_PROGRAM="$<TARGET_FILE:sheaf>"
                                               SHEAF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_source_files_properties(support/program.cpp PROPERTIES COMPILE_DEFINITIONS SHEAF_MPIEXEC="${MPIEXEC_EXECUTABLE}")
target_compile_options(sheaf_tests PRIVATE -O0) # the time is in compiling them, not in running them
if(SHEAF_ENABLE_NETCDF)
  target_sources(sheaf_tests PRIVATE drivers/netcdf_test.cpp)
  set_source_files_properties(fuzz/seeded_test.cpp fuzz/targets.cpp PROPERTIES COMPILE_DEFINITIONS SHEAF_ENABLE_NETCDF)
  target_link_libraries(sheaf_tests PRIVATE PkgConfig::sheaf_netcdf)
endif()
target_sources(sheaf_tests PRIVATE drivers/scale_test.cpp drivers/scale_merge_test.cpp labels_test.cpp)
# A Kokkos Tools library, which the program loads.
add_library(sheaf_label_tool MODULE support/label_tool.cpp)
sheaf_configure(sheaf_label_tool)
set_source_files_properties(labels_test.cpp PROPERTIES COMPILE_DEFINITIONS
                                                       SHEAF_LABEL_TOOL="$<TARGET_FILE:sheaf_label_tool>")
add_dependencies(sheaf_tests sheaf_label_tool)
add_dependencies(sheaf_tests sheaf)
sheaf_precompile(sheaf_tests <filesystem> <fstream> <random> <fmt/format.h> <gmock/gmock.h> <nlohmann/json.hpp>)
sheaf_add_per_space(sheaf_tests SOURCES kernels/band_factor_test.cpp kernels/band_product_test.cpp kernels/cholesky_test.cpp
                                        kernels/neighbours_test.cpp kernels/sparse_product_test.cpp
                                        solvers/cg_test.cpp solvers/multigrid_test.cpp
                                        solvers/fem_tangent_test.cpp solvers/scan_neighbours_test.cpp LINK GTest::gtest)

include(GoogleTest)
gtest_discover_tests(sheaf_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# The same answers on other thread counts. Nine reach the paths that only many threads take.
foreach(threads 1 3 9)
  set(filter "*BandFactor*:*BandProduct*:Cholesky*:*/Gp.Every*:*/Gp.Spaces*:*/Kde.M*:*/Kde.Repl*:*/Scan.Match*:*/Tracks.Match*:*Cg*:*Multigrid*:*/Linear.*:*PatchTest*:*Reactions*:MatrixMarket.*")
  string(APPEND filter ":*/TrackMovement.*Match*:Table.*:Neighbours*:*/Vecchia.Match*")
  if(threads EQUAL 9)
    set(filter "*WideLevels*")
  endif()
  add_test(NAME threads_${threads} COMMAND sheaf_tests --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(threads_${threads} PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=${threads};OMP_WAIT_POLICY=passive")
endforeach()

# Tests of what surrounds the program: the docs, editors, shells and the installation.
function(sheaf_has_modules found python)
  execute_process(COMMAND ${python} -c "import jsonschema, yaml" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${found} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(SHEAF_TEST_PYTHON python3 VALIDATOR sheaf_has_modules)
if(NOT SHEAF_TEST_PYTHON)
  message(STATUS "No python3 has jsonschema and yaml, so four tests are disabled. scripts/test installs them.")
endif()
set(environment PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} SHEAF_BUILD=${PROJECT_BINARY_DIR} SHEAF_PROGRAM=$<TARGET_FILE:sheaf>)
foreach(test docs drivers/completion drivers/schema package/package)
  get_filename_component(name ${test} NAME)
  add_test(NAME ${name} COMMAND ${SHEAF_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${test}_test.py)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" DISABLED $<NOT:$<BOOL:${SHEAF_TEST_PYTHON}>>)
endforeach()

if(SHEAF_BUILD_PYTHON)
  set(environment PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=${PROJECT_BINARY_DIR}/python SHEAF_PROGRAM=$<TARGET_FILE:sheaf>)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
    # The sanitizer must be loaded before the interpreter, and looks for the C++ runtime's `throw` at once.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE sanitizer
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND environment LD_PRELOAD=${sanitizer}:libstdc++.so.6)
  endif()
  file(GLOB python_tests CONFIGURE_DEPENDS python/*_test.py)
  foreach(file IN LISTS python_tests)
    get_filename_component(name ${file} NAME_WE)
    add_test(NAME python.${name} COMMAND ${Python_EXECUTABLE} -m pytest --quiet ${file})
    set_tests_properties(python.${name} PROPERTIES ENVIRONMENT "${environment}")
  endforeach()
endif()
