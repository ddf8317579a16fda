include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sheaf)
install(TARGETS sheaf_kernels sheaf_solvers sheaf_formats sheaf_io EXPORT sheaf-targets)
install(EXPORT sheaf-targets NAMESPACE sheaf:: FILE sheafTargets.cmake DESTINATION ${package_dir})
install(
  DIRECTORY kernels solvers drivers/formats
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sheaf
  FILES_MATCHING
  PATTERN "*.hpp"
  PATTERN detail EXCLUDE)
install(DIRECTORY inputs DESTINATION ${CMAKE_INSTALL_DATADIR}/sheaf USE_SOURCE_PERMISSIONS PATTERN out EXCLUDE)
install(FILES CITATION.cff CONTRIBUTING.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# The pages link to the examples as they lie in a checkout.
file(RELATIVE_PATH examples /${CMAKE_INSTALL_DOCDIR} /${CMAKE_INSTALL_DATADIR}/sheaf/inputs)
file(CREATE_LINK ${examples} ${PROJECT_BINARY_DIR}/CMakeFiles/inputs SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/CMakeFiles/inputs TYPE DOC)

# A Kokkos that scripts/setup fetched lives in the checkout, so it is installed too.
set(SHEAF_BUNDLED_KOKKOS "")
set(SHEAF_RUNTIME_DIR ${CMAKE_INSTALL_LIBDIR}/sheaf/runtime) # where an archive has its libraries
file(RELATIVE_PATH zones /${CMAKE_INSTALL_BINDIR} /${SHEAF_RUNTIME_DIR}/zoneinfo)
set_property(SOURCE drivers/main.cpp TARGET_DIRECTORY sheaf APPEND PROPERTY COMPILE_DEFINITIONS SHEAF_CARRIED_ZONES="${zones}")
set(searched ${SHEAF_RUNTIME_DIR})
if(SHEAF_PRIVATE_PREFIX)
  set(SHEAF_BUNDLED_KOKKOS ${CMAKE_INSTALL_LIBDIR}/sheaf/kokkos)
  install(DIRECTORY ${SHEAF_PRIVATE_PREFIX}/ DESTINATION ${SHEAF_BUNDLED_KOKKOS} USE_SOURCE_PERMISSIONS)
  file(RELATIVE_PATH libdir ${SHEAF_PRIVATE_PREFIX} ${SHEAF_PRIVATE_LIBDIR})
  list(APPEND searched ${SHEAF_BUNDLED_KOKKOS}/${libdir})
else()
  set_target_properties(sheaf PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
foreach(folder IN LISTS searched)
  file(RELATIVE_PATH folder /${CMAKE_INSTALL_BINDIR} /${folder})
  set_property(TARGET sheaf APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${folder}")
endforeach()
# An RPATH, unlike a RUNPATH, also serves the libraries that the program loads.
target_link_options(sheaf PRIVATE LINKER:--disable-new-dtags)
install(TARGETS sheaf)

# The program writes these. One for CUDA cannot start without a GPU's driver, and they are then left out.
function(sheaf_install_output arguments file destination)
  set(file ${PROJECT_BINARY_DIR}/printed/${file})
  install(CODE "
    execute_process(COMMAND \"$<TARGET_FILE:sheaf>\" ${arguments} OUTPUT_FILE \"${file}\" RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      file(REMOVE \"${file}\")
      message(WARNING \"`sheaf ${arguments}` failed, so what it prints is not installed\")
    endif()")
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${destination} OPTIONAL)
endfunction()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
sheaf_install_output("schema" sheaf.schema.json sheaf)
sheaf_install_output("completion bash" sheaf bash-completion/completions)
sheaf_install_output("completion zsh" _sheaf zsh/site-functions)

configure_package_config_file(cmake/sheafConfig.cmake.in sheafConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(sheafConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sheafConfig.cmake ${PROJECT_BINARY_DIR}/sheafConfigVersion.cmake
        DESTINATION ${package_dir})
