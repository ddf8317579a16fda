# Included by the KokkosConfig.cmake that scripts/fetch-kokkos unpacks. Where that Kokkos needs a
# newer glibc than the host's, programs that link it run on the private loader and libraries.
get_filename_component(SHEAF_PRIVATE_LIBDIR "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
get_filename_component(SHEAF_PRIVATE_PREFIX "${SHEAF_PRIVATE_LIBDIR}/../.." ABSOLUTE)
file(GLOB SHEAF_PRIVATE_LOADER "${SHEAF_PRIVATE_LIBDIR}/ld-linux*")

get_target_property(_sheaf_done Kokkos::kokkoscore SHEAF_PRIVATE_RUNTIME)
if(SHEAF_PRIVATE_LOADER AND NOT _sheaf_done)
  set_property(TARGET Kokkos::kokkoscore PROPERTY SHEAF_PRIVATE_RUNTIME ON)
  # An RPATH, unlike a RUNPATH, also serves the libraries that the program loads.
  set_property(
    TARGET Kokkos::kokkoscore
    APPEND
    PROPERTY INTERFACE_LINK_OPTIONS
             "LINKER:--allow-shlib-undefined,--disable-new-dtags"
             "LINKER:-rpath,${SHEAF_PRIVATE_LIBDIR},--dynamic-linker=${SHEAF_PRIVATE_LOADER}")
endif()
if(SHEAF_PRIVATE_LOADER)
  # The private libgomp is meant to hide the host's. Linking it by name keeps CMake from warning.
  set_property(TARGET OpenMP::OpenMP_CXX PROPERTY INTERFACE_LINK_LIBRARIES ${OpenMP_CXX_LIB_NAMES})
endif()
unset(_sheaf_done)
