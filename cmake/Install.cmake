include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sheaf)
install(TARGETS sheaf_kernels sheaf_solvers sheaf_formats EXPORT sheaf-targets)
install(EXPORT sheaf-targets NAMESPACE sheaf:: FILE sheafTargets.cmake DESTINATION ${package_dir})
install(
  DIRECTORY kernels solvers drivers/formats
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sheaf
  FILES_MATCHING
  PATTERN "*.hpp"
  PATTERN detail EXCLUDE)
install(DIRECTORY inputs DESTINATION ${CMAKE_INSTALL_DATADIR}/sheaf USE_SOURCE_PERMISSIONS PATTERN out EXCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# A Kokkos that scripts/setup fetched lives in the checkout, so it is installed too.
set(SHEAF_BUNDLED_KOKKOS "")
if(SHEAF_PRIVATE_PREFIX)
  set(SHEAF_BUNDLED_KOKKOS ${CMAKE_INSTALL_LIBDIR}/sheaf/kokkos)
  install(DIRECTORY ${SHEAF_PRIVATE_PREFIX}/ DESTINATION ${SHEAF_BUNDLED_KOKKOS} USE_SOURCE_PERMISSIONS)
  file(RELATIVE_PATH libdir ${SHEAF_PRIVATE_PREFIX} ${SHEAF_PRIVATE_LIBDIR})
  file(RELATIVE_PATH SHEAF_BIN_TO_RUNTIME /${CMAKE_INSTALL_BINDIR} /${SHEAF_BUNDLED_KOKKOS}/${libdir})
endif()

if(SHEAF_PRIVATE_LOADER)
  # A program can name its loader only by an absolute path, so a launcher starts the installed one.
  get_filename_component(SHEAF_LOADER_NAME ${SHEAF_PRIVATE_LOADER} NAME)
  file(RELATIVE_PATH SHEAF_BIN_TO_PROGRAM /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBEXECDIR}/sheaf/sheaf)
  configure_file(cmake/launcher.sh.in launcher.sh @ONLY)
  install(PROGRAMS $<TARGET_FILE:sheaf> DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/sheaf)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/launcher.sh TYPE BIN RENAME sheaf)
else()
  if(SHEAF_PRIVATE_PREFIX)
    set_target_properties(sheaf PROPERTIES INSTALL_RPATH "$ORIGIN/${SHEAF_BIN_TO_RUNTIME}")
  else()
    set_target_properties(sheaf PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
  install(TARGETS sheaf)
endif()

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
