cmake_minimum_required(VERSION 3.22)
project(gpusim VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Compiles Monte Carlo models written in Lua for GPUs and CPUs")

option(GPUSIM_CUDA "Use the CUDA Toolkit if it is installed" ON)
option(GPUSIM_MPI "Prefer, at run time, the MPI library that is installed here" ON)
option(GPUSIM_PYTHON_MODULE "Build the Python module if Python's headers are installed"
  ${PROJECT_IS_TOP_LEVEL})
option(GPUSIM_WERROR "Treat compiler warnings as errors" OFF)
option(GPUSIM_TESTS "Build the tests and the C example" ${PROJECT_IS_TOP_LEVEL})
option(GPUSIM_INSTALL "Make rules to install gpusim" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET default) # cmake/exports.map chooses what is exported

include(cmake/dependencies.cmake)
include(cmake/parts.cmake)
include(cmake/add_model.cmake)

add_compile_options(-Wall -Wextra $<$<BOOL:${GPUSIM_WERROR}>:-Werror>)
add_link_options(LINKER:--build-id) # by which a build knows its own checkpoints
add_compile_definitions(_GNU_SOURCE= GS_VERSION="${PROJECT_VERSION}")
include_directories("${PROJECT_SOURCE_DIR}")
if(GPUSIM_HAVE_CUDA)
  add_compile_definitions(GS_HAVE_CUDA)
endif()

# The commands and the tests use more than the public header, so they link gs_core.
add_library(gs_core STATIC)
add_library(gpusim SHARED)
gpusim_add_part(support support m)
gpusim_embed(gs_support templates dsl/lua engine/lua physics)
gpusim_add_part(syntax dsl/syntax gs::Lua)
# glibc has base64 in resolv.
gpusim_add_part(host dsl/host gs::Lua gs::CSV gs::Jansson gs::LZMA ZLIB::ZLIB resolv)
gpusim_add_part(arrays dsl/arrays gs::Lua)
gpusim_add_part(native dsl/native gs::Lua)
gpusim_add_part(eval dsl/eval gs::Lua)
gpusim_add_part(codegen codegen gs::xxHash)
gpusim_add_part(runtime runtime gs::xxHash OpenMP::OpenMP_C gs_cuda_headers ${CMAKE_DL_LIBS})
gpusim_add_part(engine engine/native gs::Lua gs::xxHash ZLIB::ZLIB)
gpusim_add_part(api driver/api gs::Lua gs::Jansson gs::xxHash OpenMP::OpenMP_C)

# The header is copied so that users see none of its neighbours. OpenMP's threads outlive any
# session, so a dlclose must not unmap their code.
configure_file(driver/api/gpusim.h include/gpusim.h COPYONLY)
target_include_directories(gpusim INTERFACE "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")
set(exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
target_link_options(gpusim PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
set_target_properties(gpusim PROPERTIES LINK_DEPENDS "${exports}" VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})

file(GLOB command_sources CONFIGURE_DEPENDS driver/cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/(gpusimc|gpusim_run|gpusim_mcx)\\.c$")
add_library(gs_commands OBJECT ${command_sources})
target_link_libraries(gs_commands PRIVATE gs_core)
add_executable(gpusimc driver/cli/gpusimc.c)
add_executable(gpusim-run driver/cli/gpusim_run.c)
add_executable(gpusim-mcx driver/cli/gpusim_mcx.c)
target_link_libraries(gpusim-mcx PRIVATE gs_commands gs_core)
target_link_libraries(gpusimc PRIVATE gs_commands gs_core)
target_link_libraries(gpusim-run PRIVATE gs_commands gs_core)

add_library(gpusim::gpusim ALIAS gpusim)
add_executable(gpusim::gpusimc ALIAS gpusimc)
add_executable(gpusim::gpusim-run ALIAS gpusim-run)

include(cmake/python.cmake)

if(SKBUILD)
  include(cmake/wheel.cmake)
elseif(GPUSIM_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/package.cmake)
  endif()
endif()
if(GPUSIM_TESTS)
  enable_testing()
  add_subdirectory(examples/embed)
  # The benchmarks compile these themselves. The target tells the linter how.
  add_library(gs_bench_programs OBJECT EXCLUDE_FROM_ALL bench/cpu/by_hand.c bench/plain/words.c)
  target_include_directories(gs_bench_programs PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(gs_bench_programs PRIVATE OpenMP::OpenMP_C)
  add_subdirectory(tests)
endif()
