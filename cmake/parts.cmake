# Makes the object library gs_NAME from the .c and .re files under `folder`, and adds it to both
# libraries. Further arguments are the libraries that it uses.
function(gpusim_add_part name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.c")
  file(GLOB lexers CONFIGURE_DEPENDS "${folder}/*.re")
  foreach(lexer IN LISTS lexers)
    get_filename_component(stem "${lexer}" NAME_WE)
    set(output "${PROJECT_BINARY_DIR}/${name}_${stem}.c")
    add_custom_command(OUTPUT "${output}"
      COMMAND "${RE2C}" -W --no-generation-date -o "${output}" "${lexer}"
      DEPENDS "${lexer}" VERBATIM)
    list(APPEND sources "${output}")
  endforeach()
  add_library(gs_${name} OBJECT ${sources})
  target_link_libraries(gs_${name} PUBLIC ${ARGN})
  target_link_libraries(gs_core PUBLIC gs_${name})
  target_link_libraries(gpusim PRIVATE gs_${name})
endfunction()

# Compiles every file under the given folders into `target`, for support/embedded.h.
function(gpusim_embed target)
  list(TRANSFORM ARGN APPEND "/*" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${patterns})
  set(script "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  set(output "${PROJECT_BINARY_DIR}/embedded_files.c")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DPATHS=${paths}" "-DOUTPUT=${output}" -P "${script}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    DEPENDS "${script}" ${paths} VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
