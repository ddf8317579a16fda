# The parsers under libFuzzer and the sanitizers. This needs Clang; scripts/fuzz runs it.
cmake_minimum_required(VERSION 3.25)
project(sheaf_fuzz LANGUAGES CXX)

find_package(EXPAT REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET muparser netcdf yaml-cpp)

get_filename_component(drivers ../../drivers ABSOLUTE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/sheaf)
file(CREATE_LINK ${drivers}/formats ${PROJECT_BINARY_DIR}/include/sheaf/formats SYMBOLIC)
foreach(folder kernels solvers)
  file(CREATE_LINK ${drivers}/../${folder} ${PROJECT_BINARY_DIR}/include/sheaf/${folder} SYMBOLIC)
endforeach()
file(GLOB_RECURSE parsers CONFIGURE_DEPENDS ${drivers}/formats/*.cpp ${drivers}/input/*.cpp)
list(FILTER parsers EXCLUDE REGEX "/(gp|kde|scan|geojson|arrow)/")
list(FILTER parsers EXCLUDE REGEX "/([a-z_]*_write|describe|fem_state|linear_files|mesh_file|netcdf|netcdf_file|netcdf_read|place_records|result_tables|target_table|track_(answer|files|names|table|writer)|vtk)\\.cpp$")
# What a deck's reader asks of the solver. The rest of it stays unresolved, as no target calls it.
foreach(name describe element fem fields formula joint_balance laws mesh nonlinear_checks oscillators quadrature)
  list(APPEND parsers ${drivers}/../solvers/fem/${name}.cpp)
endforeach()
foreach(name polygon target_index targets)
  list(APPEND parsers ${drivers}/../solvers/tracks/${name}.cpp)
endforeach()

# A formula is written for kernels too.
find_path(kokkos_headers Kokkos_Core.hpp HINTS ${drivers}/../.deps/kokkos/include PATH_SUFFIXES kokkos REQUIRED)
set_source_files_properties(${drivers}/../solvers/fem/formula.cpp PROPERTIES COMPILE_OPTIONS -isystem${kokkos_headers})

set(sanitize -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_executable(sheaf_fuzz main.cpp targets.cpp ${parsers})
target_compile_features(sheaf_fuzz PRIVATE cxx_std_20)
target_compile_definitions(sheaf_fuzz PRIVATE _GLIBCXX_ASSERTIONS SHEAF_ENABLE_NETCDF)
target_compile_options(sheaf_fuzz PRIVATE -O1 -gline-tables-only -ffunction-sections ${sanitize})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(sheaf_fuzz PRIVATE -march=x86-64-v3) # the table reader's vector path
endif()
target_include_directories(sheaf_fuzz PRIVATE ${drivers} ${PROJECT_BINARY_DIR}/include)
target_link_options(sheaf_fuzz PRIVATE ${sanitize} -no-pie -Wl,--as-needed,--unresolved-symbols=ignore-in-object-files)
target_link_libraries(sheaf_fuzz PRIVATE cctz deflate EXPAT::EXPAT fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX
                                         PkgConfig::libraries ZLIB::ZLIB)
