# The one that scripts/setup fetches comes after CMAKE_PREFIX_PATH, and before the system's.
set(_fetched "")
if(NOT SHEAF_ENABLE_CUDA)
  get_filename_component(_fetched ${CMAKE_CURRENT_LIST_DIR}/../.deps/kokkos ABSOLUTE)
endif()
# Kokkos's own version check accepts only one major version, so the range is tested here.
find_package(Kokkos QUIET HINTS ${_fetched})
if(NOT Kokkos_FOUND AND SKBUILD AND NOT SHEAF_ENABLE_CUDA AND EXISTS /etc/debian_version)
  # pip builds from a clone of its own, which lacks what scripts/setup fetched.
  set(_fetched ${PROJECT_BINARY_DIR}/kokkos)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-kokkos ${_fetched})
  find_package(Kokkos QUIET HINTS ${_fetched})
endif()
if(NOT Kokkos_FOUND OR Kokkos_VERSION VERSION_LESS 4.7 OR Kokkos_VERSION VERSION_GREATER_EQUAL 6
   OR NOT "OPENMP" IN_LIST Kokkos_DEVICES)
  set(_found "none")
  if(Kokkos_FOUND)
    set(_found "${Kokkos_VERSION} with ${Kokkos_DEVICES} in ${Kokkos_DIR}")
  endif()
  unset(Kokkos_DIR CACHE)
  message(FATAL_ERROR "sheaf needs Kokkos 4.7 to 5.x with OpenMP, and found ${_found}. "
                      "Run scripts/setup, or add your Kokkos to CMAKE_PREFIX_PATH (docs/building.md).")
endif()
find_package(KokkosKernels REQUIRED HINTS ${_fetched})
