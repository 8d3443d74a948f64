# A script in lua/host runs once. One in lua/kernels runs on each back end, and one in lua/compiler
# on those that compile. One in lua/nvrtc needs the CUDA Toolkit but no GPU.
add_executable(run_lua run_lua.c)
target_link_libraries(run_lua PRIVATE gs_core)
target_compile_definitions(run_lua PRIVATE GS_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

function(gpusim_add_lua_tests folder prefix backend)
  file(GLOB scripts CONFIGURE_DEPENDS lua/${folder}/*.lua)
  foreach(script IN LISTS scripts)
    get_filename_component(stem "${script}" NAME_WE)
    gpusim_add_test(${folder}/${prefix}${stem} run_lua "${script}" ${backend})
  endforeach()
endfunction()

gpusim_add_lua_tests(host "" cpu)
gpusim_add_lua_tests(kernels lua_ lua)
foreach(folder kernels compiler)
  gpusim_add_lua_tests(${folder} cpu_ cpu)
  gpusim_add_lua_tests(${folder} gpu_ cuda)
endforeach()
if(GPUSIM_HAVE_CUDA)
  gpusim_add_lua_tests(nvrtc nvrtc_ cpu)
endif()
