find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(NOT TARGET Python::Module)
  message(FATAL_ERROR "${Python_EXECUTABLE} has no C headers. On Debian, scripts/setup installs them, as python3-dev.")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "${Python_EXECUTABLE} has no nanobind. Run `pip install nanobind`, or set Python_EXECUTABLE.")
endif()

nanobind_add_module(
  sheaf_python NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP
  src/call.cpp
  src/eigen.cpp
  src/fem.cpp
  src/gp.cpp
  src/kde.cpp
  src/linear.cpp
  src/module.cpp
  src/objects.cpp
  src/session.cpp
  src/tracks.cpp)
sheaf_configure(sheaf_python)
target_link_libraries(sheaf_python PRIVATE sheaf_problems OpenMP::OpenMP_CXX)
target_compile_definitions(sheaf_python PRIVATE SHEAF_VERSION="${PROJECT_VERSION}")
target_compile_options(sheaf_python PRIVATE $<$<CONFIG:Release>:-O1>)
# Another module in the process may have a Kokkos or a fmt of its own.
target_link_options(sheaf_python PRIVATE LINKER:--exclude-libs,ALL)
sheaf_precompile(sheaf_python <filesystem> <fmt/format.h> <nlohmann/json.hpp>)

# With this folder's parent in PYTHONPATH, the package runs from the build.
set(package ${CMAKE_CURRENT_BINARY_DIR}/sheaf)
set_target_properties(sheaf_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/sheaf sheaf/*.py sheaf/*.pyi sheaf/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sheaf/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  # The wheel's package holds the module, the program and a Kokkos that scripts/fetch-kokkos fetched.
  install(TARGETS sheaf_python DESTINATION sheaf COMPONENT python)
  install(TARGETS sheaf DESTINATION sheaf/bin COMPONENT python)
  set_target_properties(sheaf_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  set_target_properties(sheaf PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  target_link_options(sheaf_python PRIVATE LINKER:--disable-new-dtags)
  if(SHEAF_PRIVATE_PREFIX)
    file(GLOB libraries ${SHEAF_PRIVATE_LIBDIR}/libkokkos*.so*)
    list(FILTER libraries INCLUDE REGEX "(backports\\.so|\\.so\\.[0-9]+\\.[0-9]+)$") # the names that the loader seeks
    foreach(library IN LISTS libraries)
      file(REAL_PATH ${library} content)
      cmake_path(GET library FILENAME name)
      install(FILES ${content} DESTINATION sheaf/lib RENAME ${name} COMPONENT python)
    endforeach()
  else()
    set_target_properties(sheaf_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
  if(SHEAF_CARRY_ZONES)
    install(DIRECTORY /usr/share/zoneinfo DESTINATION sheaf COMPONENT python REGEX "/(right|posix|localtime)$" EXCLUDE)
  endif()
endif()
