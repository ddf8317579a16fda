# The header-only KokkosKernels that scripts/fetch-kokkos unpacks.
include(CMakeFindDependencyMacro)
find_dependency(Kokkos)
if(NOT TARGET Kokkos::kokkoskernels)
  get_filename_component(_headers "${CMAKE_CURRENT_LIST_DIR}/../../../../include/kokkos-kernels" ABSOLUTE)
  add_library(Kokkos::kokkoskernels INTERFACE IMPORTED)
  set_target_properties(Kokkos::kokkoskernels PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_headers}"
                                                         INTERFACE_LINK_LIBRARIES Kokkos::kokkos)
  unset(_headers)
endif()
