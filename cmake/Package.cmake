# `cpack` makes an archive of the installation, and `cpack -G DEB` a Debian package.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "The sheaf developers")
set(CPACK_PACKAGE_DESCRIPTION "Linear systems, finite elements, Gaussian processes, density on the sphere,
the spatial scan statistic and GPS track queries, run from short YAML files.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_FILE_NAME sheaf-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_SOURCE_GENERATOR "") # it would pack build/ too; use git archive
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What dpkg-shlibdeps cannot see: the time zones, the OpenBLAS that shares Kokkos's threads, and MUMPS.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tzdata")
if(LAPACK_LIBRARIES MATCHES openblas)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libopenblas0-openmp")
endif()
if(SHEAF_ENABLE_MPI AND MPI_CXX_LIBRARIES MATCHES openmpi)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
endif()
foreach(library IN LISTS SHEAF_LOADED_LIBRARIES)
  execute_process(COMMAND dpkg-query --search ${library} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^[^:]+")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${CMAKE_MATCH_0}")
  endif()
endforeach()

set(CPACK_SHEAF_LOADED_LIBRARIES ${SHEAF_LOADED_LIBRARIES})
set(CPACK_SHEAF_PROGRAM ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sheaf)
set(CPACK_SHEAF_RUNTIME_DIR ${SHEAF_RUNTIME_DIR})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/StagePackage.cmake)
include(CPack)
