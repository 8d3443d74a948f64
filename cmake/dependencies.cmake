# Finds what gpusim is built on. CMAKE_PREFIX_PATH adds places to search.

# Defines the target gs::NAME. An enclosing project may have its own Lua::Lua, of another version.
function(gpusim_find_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;PACKAGE" "NAMES;SUFFIXES")
  find_path(${name}_INCLUDE_DIR ${arg_HEADER} PATH_SUFFIXES ${arg_SUFFIXES})
  find_library(${name}_LIBRARY NAMES ${arg_NAMES})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "${name} was not found. On Debian and Ubuntu, install ${arg_PACKAGE}.")
  endif()
  add_library(gs::${name} UNKNOWN IMPORTED)
  set_target_properties(gs::${name} PROPERTIES
    IMPORTED_LOCATION "${${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()

gpusim_find_library(Lua HEADER lua.h SUFFIXES lua5.4 NAMES lua5.4 lua54 lua PACKAGE liblua5.4-dev)
gpusim_find_library(CSV HEADER csv.h NAMES csv PACKAGE libcsv-dev)
gpusim_find_library(Jansson HEADER jansson.h NAMES jansson PACKAGE libjansson-dev)
gpusim_find_library(LZMA HEADER lzma.h NAMES lzma PACKAGE liblzma-dev)
gpusim_find_library(xxHash HEADER xxhash.h NAMES xxhash PACKAGE libxxhash-dev)
# Debian's luaconf.h includes a header from the multiarch folder, which the compiler searches by
# itself only under /usr.
get_filename_component(lua_parent "${Lua_INCLUDE_DIR}" DIRECTORY)
if(EXISTS "${lua_parent}/${CMAKE_LIBRARY_ARCHITECTURE}")
  target_include_directories(gs::Lua INTERFACE "${lua_parent}/${CMAKE_LIBRARY_ARCHITECTURE}")
endif()

find_program(RE2C re2c REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

# MPI is opened at run time. The library that is found here is only the first one to be tried.
set(mpi_library "")
if(GPUSIM_MPI)
  find_package(MPI COMPONENTS C)
  foreach(library IN LISTS MPI_C_LIBRARIES)
    if(NOT mpi_library AND library MATCHES "/libmpi(ch|_cray)?\\.so")
      set(mpi_library "${library}")
    endif()
  endforeach()
endif()
set_property(SOURCE engine/native/mpi_library.c
  PROPERTY COMPILE_DEFINITIONS GS_MPI_LIBRARY="${mpi_library}")

# The driver and NVRTC are opened at run time, so only their headers are used here.
add_library(gs_cuda_headers INTERFACE)
set(GPUSIM_HAVE_CUDA OFF)
if(GPUSIM_CUDA AND SKBUILD) # whose isolated builds have NVIDIA's wheels
  find_path(CUDA_WHEEL_HEADERS cuda.h PATHS ${CMAKE_PREFIX_PATH}
    PATH_SUFFIXES nvidia/cuda_runtime/include NO_DEFAULT_PATH NO_CACHE)
  find_path(NVRTC_WHEEL_HEADERS nvrtc.h PATHS ${CMAKE_PREFIX_PATH}
    PATH_SUFFIXES nvidia/cuda_nvrtc/include NO_DEFAULT_PATH NO_CACHE)
endif()
if(GPUSIM_CUDA AND NOT (CUDA_WHEEL_HEADERS AND NVRTC_WHEEL_HEADERS))
  find_package(CUDAToolkit 11.7)
endif()
if(CUDA_WHEEL_HEADERS AND NVRTC_WHEEL_HEADERS)
  set(GPUSIM_HAVE_CUDA ON)
  target_include_directories(gs_cuda_headers SYSTEM INTERFACE
    "${CUDA_WHEEL_HEADERS}" "${NVRTC_WHEEL_HEADERS}")
  target_compile_definitions(gs_cuda_headers INTERFACE
    GS_NVRTC_FOLDER=NULL GS_NVRTC_SONAME="libnvrtc.so.12")
elseif(GPUSIM_CUDA AND TARGET CUDA::nvrtc)
  set(GPUSIM_HAVE_CUDA ON)
  target_include_directories(gs_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  get_filename_component(nvrtc_folder "${CUDA_nvrtc_LIBRARY}" DIRECTORY)
  set(nvrtc_version ${CUDAToolkit_VERSION_MAJOR})
  if(nvrtc_version EQUAL 11)
    set(nvrtc_version 11.2) # in the file's name, for all later 11.x too
  endif()
  target_compile_definitions(gs_cuda_headers INTERFACE
    GS_NVRTC_FOLDER="${nvrtc_folder}" GS_NVRTC_SONAME="libnvrtc.so.${nvrtc_version}")
else()
  message(STATUS "Building without CUDA: gpusim will emit .cu files and run on the CPU")
endif()
