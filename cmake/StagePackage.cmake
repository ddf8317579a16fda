# CPack runs this on the staged files.

if(CPACK_GENERATOR STREQUAL DEB)
  # Debian's zsh looks for a package's completions in a folder of its own.
  file(GLOB_RECURSE scripts "${CPACK_TEMPORARY_DIRECTORY}/_sheaf")
  foreach(script IN LISTS scripts)
    cmake_path(GET script PARENT_PATH folder)
    file(RENAME "${folder}" "${folder}/../vendor-completions")
  endforeach()
  return()
endif()

# An archive carries the libraries that the program loads, but for those of the C and C++ languages and of a GPU.
set(runtime "${CPACK_TEMPORARY_DIRECTORY}/${CPACK_SHEAF_RUNTIME_DIR}")
execute_process(COMMAND ldd "${CPACK_SHEAF_PROGRAM}" ${CPACK_SHEAF_LOADED_LIBRARIES} OUTPUT_VARIABLE loaded
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\t\n ]+ => /[^\n]+ \\(" loaded "${loaded}")
foreach(library IN LISTS CPACK_SHEAF_LOADED_LIBRARIES)
  cmake_path(GET library FILENAME name)
  list(APPEND loaded "${name} => ${library} (")
endforeach()
list(REMOVE_DUPLICATES loaded)
list(FILTER loaded EXCLUDE REGEX "^lib(c|m|mvec|dl|rt|pthread|resolv|stdc\\+\\+|gcc_s)\\.so")
list(FILTER loaded EXCLUDE REGEX "^(/|lib(kokkos|cuda|cublas|cusolver|cusparse|nv))")
file(MAKE_DIRECTORY "${runtime}/licences")
find_program(dpkg_query dpkg-query)
foreach(entry IN LISTS loaded)
  string(REGEX MATCH "^([^ ]+) => (.+) \\($" entry "${entry}")
  set(name "${CMAKE_MATCH_1}")
  file(REAL_PATH "${CMAKE_MATCH_2}" library)
  file(COPY_FILE "${library}" "${runtime}/${name}")
  file(RPATH_REMOVE FILE "${runtime}/${name}") # its own search path would hide the program's
  if(dpkg_query)
    string(REGEX REPLACE "^/usr" "*" pattern "${library}") # packages list /lib and /usr/lib alike
    execute_process(COMMAND ${dpkg_query} --search "${pattern}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" owner "${owner}")
    if(EXISTS "/usr/share/doc/${owner}/copyright")
      file(COPY_FILE "/usr/share/doc/${owner}/copyright" "${runtime}/licences/${owner}")
    endif()
  endif()
endforeach()

# The time zones, which are in the public domain. A copy with leap seconds, and the builder's own zone, stay behind.
file(COPY /usr/share/zoneinfo DESTINATION "${runtime}" REGEX "/(right|posix|localtime)$" EXCLUDE)
