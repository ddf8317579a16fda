# MUMPS is optional, and needs METIS. Without MPI its sequential library is linked. With MPI both of its libraries are
# needed, and they export the same names, so the program loads the one that it wants.
if(NOT DEFINED SHEAF_ENABLE_MUMPS OR SHEAF_ENABLE_MUMPS)
  find_library(SHEAF_METIS_LIBRARY metis)
  find_path(SHEAF_METIS_INCLUDE_DIR metis.h)
  find_path(SHEAF_MUMPS_INCLUDE_DIR dmumps_c.h PATH_SUFFIXES MUMPS)
  find_library(SHEAF_MUMPS_SEQUENTIAL_LIBRARY dmumps_seq)
  find_library(SHEAF_MUMPS_PARALLEL_LIBRARY dmumps)
  if(SHEAF_METIS_LIBRARY AND SHEAF_METIS_INCLUDE_DIR AND SHEAF_MUMPS_INCLUDE_DIR AND SHEAF_MUMPS_SEQUENTIAL_LIBRARY
     AND (SHEAF_MUMPS_PARALLEL_LIBRARY OR NOT SHEAF_ENABLE_MPI))
    option(SHEAF_ENABLE_MUMPS "Factor sparse matrices, with MUMPS and METIS" ON)
  elseif(SHEAF_ENABLE_MUMPS)
    message(FATAL_ERROR "SHEAF_ENABLE_MUMPS is on, but MUMPS or METIS was not found. Run scripts/setup, "
                        "or add them to CMAKE_PREFIX_PATH (docs/building.md).")
  endif()
endif()

set(SHEAF_LOADED_LIBRARIES "")
set(SHEAF_MUMPS_DEFINITIONS "")
if(SHEAF_ENABLE_MUMPS AND SHEAF_ENABLE_MPI)
  foreach(kind SEQUENTIAL PARALLEL)
    file(REAL_PATH ${SHEAF_MUMPS_${kind}_LIBRARY} library) # the name with a version, which needs no -dev package
    list(APPEND SHEAF_LOADED_LIBRARIES ${library})
    list(APPEND SHEAF_MUMPS_DEFINITIONS SHEAF_MUMPS_${kind}="${library}")
  endforeach()
endif()
