# unit/NAME_test.c and cli/test_NAME.py are each one test. A NAME that starts with gpu_ or nvrtc_
# gets that label, and a test that exits with 77 counts as skipped.

set(GPUSIM_TEST_CACHE "${PROJECT_BINARY_DIR}/test-cache" CACHE PATH
  "The tests' kernel cache, which builds may share")

# Tests that spend their time in Lua, in kernels or in other programs, where the sanitizers see
# nothing that a shorter test does not show them.
string(JOIN "|" slow_without_c
  "^cli/(simd|release_checkpoints|tutorial|pictures|export|long_runs|lasers|readers|samplers)$"
  "^cli/(tuning|generated_code|harness|complex_and_vec|output_folder)$"
  "^host/(hep_|standard_library$)"
  "^kernels/lua_"
  "^compiler/cpu_(ase_|photon_|hep_(colliders|processes)$|integrands$|vegas_tails$)")

function(gpusim_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment
    "GPUSIM_BUILD_DIR=${PROJECT_BINARY_DIR}"
    "GPUSIM_SOURCE_DIR=${PROJECT_SOURCE_DIR}"
    "GPUSIM_CMAKE=${CMAKE_COMMAND}"
    "XDG_CACHE_HOME=${GPUSIM_TEST_CACHE}"
    OMP_WAIT_POLICY=passive # tests run side by side, and idle threads would spin
    PYTHONDONTWRITEBYTECODE=1)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
  if(name MATCHES "^[a-z]+/(gpu|nvrtc)_")
    set_tests_properties(${name} PROPERTIES LABELS ${CMAKE_MATCH_1})
  elseif(name MATCHES "^cli/(install|library)")
    # These load the library into programs that lack the sanitizers' runtime.
    set_tests_properties(${name} PROPERTIES LABELS unsanitized)
  elseif(name MATCHES "${slow_without_c}" AND NOT name STREQUAL "kernels/lua_trap_nan")
    set_tests_properties(${name} PROPERTIES LABELS unsanitized)
  endif()
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(target "${source}" NAME_WE)
  add_executable(${target} "${source}")
  target_link_libraries(${target} PRIVATE gs_core)
  if(GPUSIM_HAVE_CUDA AND TARGET CUDA::curand)
    target_link_libraries(${target} PRIVATE CUDA::curand)
  endif()
  string(REGEX REPLACE "_test$" "" name ${target})
  gpusim_add_test(unit/${name} ${target})
endforeach()

function(gpusim_add_mock name library)
  add_library(mock_${name} SHARED mocks/${name}.c)
  target_link_libraries(mock_${name} PRIVATE ${library})
  target_include_directories(mock_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  set_target_properties(mock_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY mocks ${ARGN})
endfunction()

if(GPUSIM_HAVE_CUDA)
  gpusim_add_mock(cuda gs_cuda_headers OUTPUT_NAME cuda SOVERSION 1)
  target_link_libraries(mock_cuda PRIVATE m)
endif()
if(GPUSIM_MPI AND MPI_C_FOUND)
  gpusim_add_mock(mpi MPI::MPI_C)
endif()

# The first Python on the path may be a private one that lacks the system's packages.
foreach(python python3 /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import numpy, matplotlib, pytest, tqdm"
    RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    set(GPUSIM_PYTHON ${python})
    break()
  endif()
endforeach()
if(NOT GPUSIM_PYTHON)
  message(STATUS "The tests need a Python 3 with NumPy, matplotlib, pytest and tqdm")
  set(GPUSIM_PYTHON /usr/bin/python3)
endif()

file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source IN LISTS cli_tests)
  get_filename_component(stem "${source}" NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${stem})
  gpusim_add_test(cli/${name} ${GPUSIM_PYTHON} "${source}")
endforeach()

# python/test_NAME.py are for pytest. They load the library into a Python that lacks the sanitizers'
# runtime. Those that launch kernels run on the GPU too, as python/gpu_NAME.
function(gpusim_add_python_test name source backend)
  gpusim_add_test(python/${name} ${GPUSIM_PYTHON} -m pytest -q -p no:cacheprovider "${source}")
  set_property(TEST python/${name} APPEND PROPERTY ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python" GPUSIM_BACKEND=${backend} MPLBACKEND=agg)
  set_property(TEST python/${name} APPEND PROPERTY LABELS unsanitized)
endfunction()

file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
foreach(source IN LISTS python_tests)
  get_filename_component(stem "${source}" NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${stem})
  if(name MATCHES "^gpu_")
    gpusim_add_python_test(${name} "${source}" cuda)
  elseif(GPUSIM_HAVE_CUDA OR NOT name MATCHES "^nvrtc_")
    gpusim_add_python_test(${name} "${source}" cpu)
  endif()
  if(name MATCHES "^(distributions|model|inputs|mcx|populations|stops)$")
    gpusim_add_python_test(gpu_${name} "${source}" cuda)
  endif()
endforeach()

# These take longest, so they should not be the last to start.
set_tests_properties(cli/install cli/simd python/wheel PROPERTIES COST 100)

include(lua_tests.cmake)
