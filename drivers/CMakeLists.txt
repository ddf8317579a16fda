add_library(
  sheaf_formats STATIC
  formats/arrow/arrow_cells.cpp
  formats/arrow/arrow_read.cpp
  formats/base64.cpp
  formats/binary_kind.cpp
  formats/deck/cards.cpp
  formats/netcdf/cf_time.cpp
  formats/time/date.cpp
  formats/fields.cpp
  formats/file_reader.cpp
  formats/file_writer.cpp
  formats/crc.cpp
  formats/geojson/geo_shapes.cpp
  formats/geojson/geojson.cpp
  formats/gmsh/gmsh.cpp
  formats/gmsh/gmsh_builder.cpp
  formats/tracks/gpx.cpp
  formats/matrix_market/matrix_market_parser.cpp
  formats/matrix_market/matrix_market_read.cpp
  formats/matrix_market/matrix_market_write.cpp
  formats/near_miss.cpp
  formats/packed_numbers.cpp
  formats/tracks/place_records.cpp
  formats/satscan/dbase.cpp
  formats/satscan/inequalities.cpp
  formats/satscan/satscan.cpp
  formats/table/joined_table.cpp
  formats/table/labels.cpp
  formats/table/table_cells.cpp
  formats/table/table_columns.cpp
  formats/table/table_layout.cpp
  formats/table/table_read.cpp
  formats/table/table_rows.cpp
  formats/table/row_batches.cpp
  formats/table/table_sample.cpp
  formats/table/table_subtotals.cpp
  formats/table/table_write.cpp
  formats/time/duration.cpp
  formats/time/time_text.cpp
  formats/time/timestamp.cpp
  formats/tracks/track_columns.cpp
  formats/tracks/track_store.cpp
  formats/netcdf/netcdf.cpp
  formats/vtk/vtk.cpp
  formats/vtk/vtk_read.cpp)
add_library(sheaf::formats ALIAS sheaf_formats)
set_target_properties(sheaf_formats PROPERTIES EXPORT_NAME formats)
sheaf_configure(sheaf_formats)
target_link_libraries(sheaf_formats PRIVATE fmt::fmt OpenMP::OpenMP_CXX ZLIB::ZLIB)
target_link_libraries(sheaf_formats PRIVATE EXPAT::EXPAT $<BUILD_INTERFACE:${SHEAF_CCTZ_LIBRARY}>
                                            $<BUILD_INTERFACE:${SHEAF_DEFLATE_LIBRARY}>)
target_include_directories(sheaf_formats SYSTEM PRIVATE ${SHEAF_CCTZ_INCLUDE_DIR} ${SHEAF_DEFLATE_INCLUDE_DIR})
if(SHEAF_ENABLE_NETCDF)
  target_sources(sheaf_formats PRIVATE formats/netcdf/netcdf_axes.cpp formats/netcdf/netcdf_file.cpp formats/netcdf/netcdf_join.cpp
                                       formats/netcdf/netcdf_length.cpp formats/netcdf/netcdf_read.cpp formats/netcdf/netcdf_write.cpp)
  set_source_files_properties(formats/netcdf/netcdf.cpp PROPERTIES COMPILE_DEFINITIONS SHEAF_ENABLE_NETCDF)
  target_link_libraries(sheaf_formats PRIVATE PkgConfig::sheaf_netcdf)
endif()
sheaf_precompile(sheaf_formats <filesystem> <fmt/format.h>)

# The formats that hold a solver's own types.
add_library(
  sheaf_io_objects OBJECT
  formats/deck/advice.cpp
  formats/deck/body.cpp
  formats/deck/deck.cpp
  formats/deck/element_types.cpp
  formats/deck/geometry.cpp
  formats/deck/initial_states.cpp
  formats/deck/materials.cpp
  formats/deck/prints.cpp
  formats/deck/procedure.cpp
  formats/deck/properties.cpp
  formats/deck/step_cards.cpp
  formats/deck/step_gauges.cpp
  formats/deck/step_loads.cpp
  formats/deck/step_problem.cpp
  formats/deck/step_supports.cpp
  formats/deck/steps.cpp
  formats/deck/vocabulary.cpp
  formats/gmsh/mesh_file.cpp
  formats/gp/gp_file.cpp
  formats/gp/gp_inputs.cpp
  formats/gp/gp_results.cpp
  formats/gp/gp_table.cpp
  formats/kde/features.cpp
  formats/kde/read.cpp
  formats/kde/write.cpp
  formats/matrix_market/linear_files.cpp
  formats/scan/calendar.cpp
  formats/scan/read_paths.cpp
  formats/scan/read_satscan.cpp
  formats/scan/read_table.cpp
  formats/scan/reader.cpp
  formats/scan/satscan_report.cpp
  formats/scan/satscan_results.cpp
  formats/scan/satscan_run.cpp
  formats/scan/satscan_shapes.cpp
  formats/scan/satscan_tables.cpp
  formats/scan/write.cpp
  formats/tracks/result_tables.cpp
  formats/tracks/store_write.cpp
  formats/tracks/target_geojson.cpp
  formats/tracks/target_table.cpp
  formats/tracks/track_answer.cpp
  formats/tracks/track_files.cpp
  formats/tracks/track_names.cpp
  formats/tracks/track_table.cpp
  formats/tracks/track_writer.cpp
  formats/vtk/fem_state.cpp)
sheaf_configure(sheaf_io_objects)
target_link_libraries(sheaf_io_objects PRIVATE fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
target_compile_options(sheaf_io_objects PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(sheaf_io_objects PRIVATE SHEAF_VERSION="${PROJECT_VERSION}")
sheaf_precompile(sheaf_io_objects <filesystem> <fmt/format.h> <nlohmann/json.hpp>)
add_library(sheaf_io STATIC $<TARGET_OBJECTS:sheaf_io_objects>)
add_library(sheaf::io ALIAS sheaf_io)
set_target_properties(sheaf_io PROPERTIES EXPORT_NAME io)
target_link_libraries(sheaf_io PUBLIC sheaf::solvers sheaf::formats)

# The YAML reader, the report and the checkpoint's format.
add_library(
  sheaf_text STATIC
  input/blame.cpp
  input/describe.cpp
  input/document.cpp
  input/expression.cpp
  input/file_pattern.cpp
  input/input_file.cpp
  input/key.cpp
  input/satscan_parameters.cpp
  input/satscan_settings.cpp
  input/scalars.cpp
  input/schema.cpp
  input/settings.cpp
  input/table_values.cpp
  input/value.cpp
  report/axis.cpp
  report/body_view.cpp
  report/chart.cpp
  report/colour_scale.cpp
  report/field_picture.cpp
  report/globe_map.cpp
  report/heat_map.cpp
  report/image.cpp
  report/map_layers.cpp
  report/mollweide.cpp
  report/part_maps.cpp
  report/point_map.cpp
  report/report.cpp
  report/results.cpp
  report/words.cpp
  run/checkpoint_file.cpp)
sheaf_configure(sheaf_text)
# The report carries its viewer and its style, so the program does.
file(READ report/body_view.js body_view_script)
file(CONFIGURE OUTPUT body_view_script.inc CONTENT "R\"script(@body_view_script@)script\"" @ONLY)
file(READ report/report.css report_style)
file(CONFIGURE OUTPUT report_style.inc CONTENT "R\"style(@report_style@)style\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/body_view.js report/report.css)
target_include_directories(sheaf_text PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(sheaf_text PUBLIC .)
target_link_libraries(sheaf_text PUBLIC sheaf::formats fmt::fmt nlohmann_json::nlohmann_json
                      PRIVATE OpenMP::OpenMP_CXX PkgConfig::muparser PNG::PNG yaml-cpp::yaml-cpp ZLIB::ZLIB)
sheaf_precompile(sheaf_text <filesystem> <fmt/format.h> <nlohmann/json.hpp>)

add_library(sheaf_ranks OBJECT run/ranks.cpp)
sheaf_configure(sheaf_ranks)
target_include_directories(sheaf_ranks PRIVATE .)
if(SHEAF_ENABLE_MPI)
  target_compile_definitions(sheaf_ranks PRIVATE SHEAF_ENABLE_MPI)
  target_link_libraries(sheaf_ranks PRIVATE MPI::MPI_CXX)
endif()

add_library(sheaf_runtime STATIC $<TARGET_OBJECTS:sheaf_ranks>)
sheaf_configure(sheaf_runtime)
target_include_directories(sheaf_runtime PUBLIC .)
# Private, so that those who link this get the solvers without Kokkos's headers or compiler.
target_link_libraries(sheaf_runtime PRIVATE sheaf::solvers sheaf::io)

# The problems and what their runs share, for the program and for Python.
add_library(
  sheaf_problems STATIC
  problems/fem/deck.cpp
  problems/fem/describe.cpp
  problems/fem/fem.cpp
  problems/fem/figures.cpp
  problems/fem/files.cpp
  problems/fem/formula_of.cpp
  problems/fem/keep.cpp
  problems/fem/keys.cpp
  problems/fem/nonlinear_keys.cpp
  problems/fem/read.cpp
  problems/fem/read_analysis.cpp
  problems/fem/read_fields.cpp
  problems/fem/read_joints.cpp
  problems/fem/read_materials.cpp
  problems/fem/read_mesh.cpp
  problems/fem/read_nonlinear.cpp
  problems/fem/scaling.cpp
  problems/fem/tables.cpp
  problems/fem/write.cpp
  problems/gp/describe.cpp
  problems/gp/figures.cpp
  problems/gp/gp.cpp
  problems/gp/keys.cpp
  problems/gp/maps.cpp
  problems/gp/read.cpp
  problems/gp/read_places.cpp
  problems/gp/training.cpp
  problems/kde/describe.cpp
  problems/kde/features.cpp
  problems/kde/figures.cpp
  problems/kde/kde.cpp
  problems/kde/kernel.cpp
  problems/kde/keys.cpp
  problems/kde/read.cpp
  problems/kde/write.cpp
  problems/linear/describe.cpp
  problems/linear/eigenvalues.cpp
  problems/linear/keys.cpp
  problems/linear/linear.cpp
  problems/linear/read.cpp
  problems/problems.cpp
  problems/scan/describe.cpp
  problems/scan/figures.cpp
  problems/scan/keys.cpp
  problems/scan/options.cpp
  problems/scan/read.cpp
  problems/scan/satscan_files.cpp
  problems/scan/scan.cpp
  problems/scan/write.cpp
  problems/solver_report.cpp
  problems/solver_section.cpp
  problems/table_section.cpp
  problems/tracks/answer.cpp
  problems/tracks/describe.cpp
  problems/tracks/figures.cpp
  problems/tracks/keys.cpp
  problems/tracks/read.cpp
  problems/tracks/read_queries.cpp
  problems/tracks/tracks.cpp
  problems/tracks/write.cpp
  run/agreement.cpp
  run/checkpoint.cpp
  run/job.cpp
  run/outputs.cpp
  run/page.cpp
  run/request.cpp
  run/space_choice.cpp
  run/staging.cpp
  run/summary.cpp
  run/terminal.cpp)
sheaf_configure(sheaf_problems)
target_link_libraries(sheaf_problems PUBLIC sheaf_runtime sheaf_text PRIVATE PkgConfig::muparser)
target_compile_definitions(sheaf_problems PRIVATE SHEAF_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and this halves the time to compile it.
target_compile_options(sheaf_problems PRIVATE $<$<CONFIG:Release>:-O1>)
sheaf_precompile(sheaf_problems <filesystem> <fmt/format.h> <nlohmann/json.hpp>)

add_executable(sheaf assist/commands.cpp assist/completion.cpp commands.cpp main.cpp run/memory_watch.cpp)
sheaf_configure(sheaf)
target_link_libraries(sheaf PRIVATE sheaf_problems CLI11::CLI11 PNG::PNG ZLIB::ZLIB)
target_compile_options(sheaf PRIVATE $<$<CONFIG:Release>:-O1>)

add_library(
  sheaf_scale OBJECT
  scale/analysis.cpp
  scale/answers.cpp
  scale/command.cpp
  scale/figures.cpp
  scale/handoff.cpp
  scale/keys.cpp
  scale/machine.cpp
  scale/measure.cpp
  scale/plan.cpp
  scale/page.cpp
  scale/process.cpp
  scale/record.cpp
  scale/runner.cpp
  scale/study.cpp
  scale/write.cpp)
sheaf_configure(sheaf_scale)
target_link_libraries(sheaf_scale PRIVATE sheaf_text OpenMP::OpenMP_CXX ZLIB::ZLIB)
target_compile_options(sheaf_scale PRIVATE -O1) # the linker may give its copies of templates to the solvers
sheaf_precompile(sheaf_scale <filesystem> <fmt/format.h> <nlohmann/json.hpp>)
target_link_libraries(sheaf PRIVATE sheaf_scale)

list(GET LAPACK_LIBRARIES 0 lapack)
get_filename_component(lapack ${lapack} NAME_WE)
target_compile_definitions(
  sheaf PRIVATE SHEAF_VERSION="${PROJECT_VERSION}" SHEAF_LAPACK="${lapack}"
                SHEAF_YAML_CPP_VERSION="${yaml-cpp_VERSION}"
                SHEAF_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
