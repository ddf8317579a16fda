# Sources include each other as installed: "sheaf/kernels/...", "sheaf/solvers/...", "sheaf/formats/...".
set(SHEAF_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${SHEAF_INCLUDE_DIR}/sheaf)
foreach(folder kernels solvers drivers/formats)
  get_filename_component(name ${folder} NAME)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${SHEAF_INCLUDE_DIR}/sheaf/${name} SYMBOLIC)
endforeach()

# The settings that every target of the project compiles with.
function(sheaf_configure target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${SHEAF_INCLUDE_DIR}>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           -Wno-unknown-pragmas -fno-math-errno)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict) # false alarms in std::string
  endif()
  if(SHEAF_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  if(SHEAF_NATIVE)
    target_compile_options(${target} PRIVATE -march=native -ffp-contract=fast)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(${target} PRIVATE -march=x86-64-v3 -ffp-contract=fast)
  endif()
  if(SHEAF_ENABLE_CUDA)
    target_compile_definitions(${target} PRIVATE SHEAF_ENABLE_CUDA)
  endif()
endfunction()

# Compiles each source once per execution space, with SHEAF_SPACE naming it, and adds the objects
# to `target`. The sources instantiate their templates for sheaf::detail::Instance.
function(sheaf_add_per_space target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  foreach(space IN LISTS SHEAF_SPACES)
    set(objects ${target}_${space})
    add_library(${objects} OBJECT ${arg_SOURCES})
    sheaf_configure(${objects})
    target_compile_definitions(${objects} PRIVATE SHEAF_SPACE=${space})
    target_link_libraries(${objects} PRIVATE Kokkos::kokkos Kokkos::kokkoskernels ${arg_LINK})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()
