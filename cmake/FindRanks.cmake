# MPI is optional, and comes with METIS and ScaLAPACK or not at all.
if(NOT DEFINED SHEAF_ENABLE_MPI OR SHEAF_ENABLE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  find_library(SHEAF_METIS_LIBRARY metis)
  find_path(SHEAF_METIS_INCLUDE_DIR metis.h)
  find_library(SHEAF_SCALAPACK_LIBRARY NAMES scalapack scalapack-openmpi scalapack-mpich)
  if(MPI_FOUND AND SHEAF_METIS_LIBRARY AND SHEAF_METIS_INCLUDE_DIR AND SHEAF_SCALAPACK_LIBRARY)
    option(SHEAF_ENABLE_MPI "Run on several processes, with MPI, METIS and ScaLAPACK" ON)
  elseif(SHEAF_ENABLE_MPI)
    message(FATAL_ERROR "SHEAF_ENABLE_MPI is on, but MPI, METIS or ScaLAPACK was not found. Run scripts/setup, "
                        "or add them to CMAKE_PREFIX_PATH (docs/building.md).")
  endif()
endif()
