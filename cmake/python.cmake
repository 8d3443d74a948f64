# The Python package, as python/gpusim in the build's folder. `--plot` needs only its Python files.
include(GNUInstallDirs)
set(GPUSIM_PYTHON_INSTALL_DIR lib/python3/dist-packages CACHE STRING
  "Where the Python package is installed, under the prefix")
set(python_install_folder "${GPUSIM_PYTHON_INSTALL_DIR}/gpusim")
cmake_path(ABSOLUTE_PATH python_install_folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
  OUTPUT_VARIABLE python_full_folder)

set(python_source "${PROJECT_SOURCE_DIR}/driver/python/gpusim")
set(python_folder "${PROJECT_BINARY_DIR}/python/gpusim")
file(GLOB python_top_files CONFIGURE_DEPENDS
  "${python_source}/*.py" "${python_source}/*.pyi" "${python_source}/*.typed")
file(GLOB python_plot_files CONFIGURE_DEPENDS "${python_source}/_plots/*.py")
set(copies "")
foreach(source IN LISTS python_top_files python_plot_files)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${python_source}" OUTPUT_VARIABLE name)
  add_custom_command(OUTPUT "${python_folder}/${name}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${python_folder}/${name}"
    DEPENDS "${source}" VERBATIM)
  list(APPEND copies "${python_folder}/${name}")
endforeach()
add_custom_target(gs_python_files ALL DEPENDS ${copies})
add_dependencies(gpusim-run gs_python_files)

# Where `--plot` looks for the package, from the folder of the command or of the library.
if(SKBUILD)
  set(package_folders "\"..\"")
else()
  set(package_folders "\"python/gpusim\"")
  foreach(kind BINDIR LIBDIR)
    cmake_path(RELATIVE_PATH python_full_folder BASE_DIRECTORY "${CMAKE_INSTALL_FULL_${kind}}"
      OUTPUT_VARIABLE way)
    string(APPEND package_folders ",\"${way}\"")
  endforeach()
endif()
set_property(SOURCE driver/api/plotter.c
  PROPERTY COMPILE_DEFINITIONS "GS_PYTHON_PACKAGE_FOLDERS=${package_folders}")

# The module keeps to Python's stable interface, so any version's headers serve all versions.
if(GPUSIM_PYTHON_MODULE)
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
endif()
if(GPUSIM_PYTHON_MODULE AND TARGET Python::Module)
  file(GLOB python_module_sources CONFIGURE_DEPENDS driver/python/native/*.c)
  add_library(gs_python MODULE ${python_module_sources})
  target_link_libraries(gs_python PRIVATE gpusim Python::Module)
  target_compile_definitions(gs_python PRIVATE Py_LIMITED_API=0x030A0000)
  set_target_properties(gs_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY "${python_folder}" C_VISIBILITY_PRESET hidden)
  add_dependencies(gs_python gs_python_files)
elseif(SKBUILD)
  message(FATAL_ERROR "Python.h was not found. On Debian and Ubuntu, install python3-dev.")
elseif(GPUSIM_PYTHON_MODULE)
  message(STATUS "No Python.h (python3-dev): the Python package will only read and draw results")
endif()
