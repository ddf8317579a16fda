find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/FindUsableKokkos.cmake)

set(SHEAF_SPACES OpenMP)
if(SHEAF_ENABLE_CUDA)
  if(NOT "CUDA" IN_LIST Kokkos_DEVICES)
    message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} has no CUDA. Put a CUDA-enabled one first in "
                        "CMAKE_PREFIX_PATH and configure with --fresh (docs/building.md).")
  endif()
  list(APPEND SHEAF_SPACES Cuda)
  find_package(CUDAToolkit REQUIRED)
endif()

find_package(LAPACK REQUIRED)
find_library(SHEAF_LAPACKE_LIBRARY NAMES lapacke openblas REQUIRED)
find_path(SHEAF_LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES openblas REQUIRED)

find_library(SHEAF_LBFGSB_LIBRARY lbfgsb REQUIRED)

include(${CMAKE_CURRENT_LIST_DIR}/FindRanks.cmake)

find_package(CLI11 REQUIRED)
find_library(SHEAF_CCTZ_LIBRARY cctz REQUIRED)
find_path(SHEAF_CCTZ_INCLUDE_DIR cctz/time_zone.h REQUIRED)
find_package(EXPAT REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(muparser REQUIRED IMPORTED_TARGET muparser)
pkg_check_modules(sheaf_netcdf IMPORTED_TARGET netcdf)
if(sheaf_netcdf_FOUND)
  option(SHEAF_ENABLE_NETCDF "Read and write NetCDF files" ON)
elseif(SHEAF_ENABLE_NETCDF)
  message(FATAL_ERROR "SHEAF_ENABLE_NETCDF is on, but pkg-config finds no netcdf. Run scripts/setup, "
                      "or add the NetCDF C library to CMAKE_PREFIX_PATH (docs/building.md).")
endif()
find_package(PNG 1.6 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()
