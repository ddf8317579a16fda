cmake_minimum_required(VERSION 3.25)
project(
  sheaf
  VERSION 0.2.0
  DESCRIPTION "A performance-portable solver suite"
  LANGUAGES CXX)

option(SHEAF_ENABLE_CUDA "Build the CUDA space beside OpenMP" OFF)
option(SHEAF_NATIVE "Tune for this machine's processor; the binaries may not run elsewhere" OFF)
option(SHEAF_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)
include(CMakeDependentOption)
cmake_dependent_option(SHEAF_PRECOMPILE_HEADERS "Precompile the largest headers" ON "NOT SHEAF_ENABLE_CUDA" OFF)
option(SHEAF_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SHEAF_BUILD_PYTHON "Build the Python package" OFF)
option(SHEAF_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include(GNUInstallDirs)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(kernels)
add_subdirectory(solvers)
add_subdirectory(drivers)
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()

if(SHEAF_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(SHEAF_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SHEAF_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
