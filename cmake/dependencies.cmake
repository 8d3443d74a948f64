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
gpusim_find_library(Jansson HEADER jansson.h NAMES jansson PACKAGE libjansson-dev)
gpusim_find_library(xxHash HEADER xxhash.h NAMES xxhash PACKAGE libxxhash-dev)
# Debian's luaconf.h includes a header from the multiarch folder, which the compiler searches by
# itself only under /usr.
get_filename_component(lua_parent "${Lua_INCLUDE_DIR}" DIRECTORY)
if(EXISTS "${lua_parent}/${CMAKE_LIBRARY_ARCHITECTURE}")
  target_include_directories(gs::Lua INTERFACE "${lua_parent}/${CMAKE_LIBRARY_ARCHITECTURE}")
endif()

find_program(RE2C re2c REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

add_library(gs_mpi INTERFACE)
if(GPUSIM_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(GPUSIM_MPI AND MPI_C_FOUND)
  target_link_libraries(gs_mpi INTERFACE MPI::MPI_C)
  target_compile_definitions(gs_mpi INTERFACE GS_HAVE_MPI)
endif()

# The driver and NVRTC are opened at run time, so only their headers are used here.
add_library(gs_cuda_headers INTERFACE)
set(GPUSIM_HAVE_CUDA OFF)
if(GPUSIM_CUDA)
  find_package(CUDAToolkit 11.7)
endif()
if(GPUSIM_CUDA AND TARGET CUDA::nvrtc)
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
