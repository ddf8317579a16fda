# CPack runs this on the staged files. Debian's zsh looks for a package's completions in a folder of its own.
if(CPACK_GENERATOR STREQUAL DEB)
  file(GLOB_RECURSE scripts "${CPACK_TEMPORARY_DIRECTORY}/_sheaf")
  foreach(script IN LISTS scripts)
    cmake_path(GET script PARENT_PATH folder)
    file(RENAME "${folder}" "${folder}/../vendor-completions")
  endforeach()
endif()
