# What `cmake --install` and the packages hold. No file names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/gpusim")
set(data_folder "${CMAKE_INSTALL_DATADIR}/gpusim")

# Dependencies outside the system's folders, such as a cluster's MPI, stay found once installed.
set_target_properties(gpusim gpusimc gpusim-run gpusim-mcx PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gpusim gpusimc gpusim-run gpusim-mcx EXPORT gpusim
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES driver/api/gpusim.h TYPE INCLUDE)

install(EXPORT gpusim NAMESPACE gpusim:: FILE gpusimTargets.cmake DESTINATION "${config_folder}")
install(FILES cmake/gpusimConfig.cmake cmake/add_model.cmake cmake/nvcc_options.cmake
  DESTINATION "${config_folder}")
write_basic_package_version_file(gpusimConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/gpusimConfigVersion.cmake" DESTINATION "${config_folder}")

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" OUTPUT_VARIABLE pc_PREFIX)
foreach(folder LIBDIR INCLUDEDIR DATADIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${folder} BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
    OUTPUT_VARIABLE pc_${folder})
endforeach()
configure_file(cmake/gpusim.pc.in gpusim.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/gpusim.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# The commands have the Lua library built in. This copy is for editors, which read its annotations.
install(DIRECTORY dsl/lua/ engine/lua/ DESTINATION "${data_folder}/lua")
install(DIRECTORY physics/ DESTINATION "${data_folder}/lua/gpusim")
file(GLOB_RECURSE lua_files CONFIGURE_DEPENDS dsl/lua/*.lua engine/lua/*.lua physics/*.lua)
set(keys "${PROJECT_BINARY_DIR}/known_keys.lua")
set(script "${PROJECT_SOURCE_DIR}/cmake/known_keys.cmake")
add_custom_command(OUTPUT "${keys}"
  COMMAND "${CMAKE_COMMAND}" "-DPATHS=${lua_files}" "-DOUTPUT=${keys}" -P "${script}"
  DEPENDS "${script}" ${lua_files} VERBATIM)
add_custom_target(gs_known_keys ALL DEPENDS "${keys}")
install(FILES "${keys}" DESTINATION "${data_folder}/lua/meta")

install(FILES ${python_top_files} DESTINATION "${python_install_folder}")
install(FILES ${python_plot_files} DESTINATION "${python_install_folder}/_plots")
if(TARGET gs_python)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY "${python_full_folder}"
    OUTPUT_VARIABLE way_to_library)
  set_target_properties(gs_python PROPERTIES INSTALL_RPATH "$ORIGIN/${way_to_library}")
  install(TARGETS gs_python DESTINATION "${python_install_folder}")
endif()

install(DIRECTORY examples DESTINATION "${data_folder}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/gpusim")
install(FILES README.md DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/gpusim")

# Makes the man page NAME.SECTION from its template, and from a header or a command's --help.
function(gpusim_add_man_page name section source)
  set(page "${PROJECT_BINARY_DIR}/${name}.${section}")
  set(template "${PROJECT_SOURCE_DIR}/cmake/man/${name}.${section}.in")
  set(script "${PROJECT_SOURCE_DIR}/cmake/man_page.cmake")
  add_custom_command(OUTPUT "${page}"
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${source}" "-DTEMPLATE=${template}" "-DOUTPUT=${page}"
      "-DVERSION=${PROJECT_VERSION}" -P "${script}"
    DEPENDS "${source}" "${template}" "${script}" VERBATIM)
  add_custom_target(gs_man_${name} ALL DEPENDS "${page}")
  install(FILES "${page}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}")
endfunction()

gpusim_add_man_page(gpusim 3 "${PROJECT_SOURCE_DIR}/driver/api/gpusim.h")
if(NOT CMAKE_CROSSCOMPILING)
  gpusim_add_man_page(gpusim-run 1 $<TARGET_FILE:gpusim-run>)
  gpusim_add_man_page(gpusim-mcx 1 $<TARGET_FILE:gpusim-mcx>)
  gpusim_add_man_page(gpusimc 1 $<TARGET_FILE:gpusimc>)
endif()
