# Installs sheaf, moves the installation, and uses its program and its CMake package.
set(work ${BUILD}/package-test)
file(REMOVE_RECURSE ${work})
macro(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ERROR_VARIABLE output RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN}\n${output}")
  endif()
endmacro()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/first)
file(RENAME ${work}/first ${work}/moved)

run(${CMAKE_COMMAND} -E env LD_DEBUG=libs ${work}/moved/bin/sheaf run
    ${work}/moved/share/sheaf/inputs/linear/stencil.yaml --output ${work}/out)
string(FIND "${output}" "${SOURCE}/.deps" place)
if(NOT place EQUAL -1 OR NOT EXISTS ${work}/out/summary.json)
  message(FATAL_ERROR "The installed program looks into the checkout, or wrote nothing:\n${output}")
endif()

set(outside "")
if(NOT BUNDLED)
  set(outside -DKokkos_DIR=${KOKKOS} -DKokkosKernels_DIR=${KERNELS})
endif()
run(${CMAKE_COMMAND} -S ${SOURCE}/tests/package -B ${work}/user -G Ninja -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_PREFIX_PATH=${work}/moved ${outside})
run(${CMAKE_COMMAND} --build ${work}/user)
run(${work}/user/example ${work}/x.mtx)
file(REMOVE_RECURSE ${work})
