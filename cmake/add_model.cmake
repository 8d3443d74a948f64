# gpusim_add_model(target model.lua [PREFIX name] [DEFINES NAME=VALUE...] [OPTIONS word...]
#                  [DEPENDS file...])
# Exports a model at build time, and compiles it into the target. The target's sources can include
# its header, which is named after PREFIX or else after the model's file.
function(gpusim_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 own "" PREFIX "DEFINES;OPTIONS;DEPENDS")
  if(DEFINED own_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gpusim_add_model does not know ${own_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR "gpusim_add_model needs CUDA among the project's LANGUAGES")
  endif()
  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  cmake_path(GET model STEM LAST_ONLY stem)
  list(TRANSFORM own_DEFINES PREPEND "--define=" OUTPUT_VARIABLE words)
  if(DEFINED own_PREFIX)
    set(stem "${own_PREFIX}")
    list(APPEND words --prefix "${own_PREFIX}")
  endif()

  # The kernel is scheduled for the oldest architecture that the target names, so that it fits all.
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures STREQUAL "native")
    set(architectures "${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
  endif()
  string(REGEX MATCHALL "[0-9]+" architectures "${architectures}")
  list(SORT architectures COMPARE NATURAL)
  if(architectures)
    list(GET architectures 0 oldest)
    if(oldest LESS 70)
      message(FATAL_ERROR "gpusim_add_model needs CUDA_ARCHITECTURES of 70 or later, not ${oldest}")
    endif()
    list(APPEND words --arch sm_${oldest})
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_models")
  set(base "${folder}/${stem}")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${base}.cu" "${base}.h" "${base}.options"
    COMMAND gpusim::gpusimc "${model}" -o "${base}.cu" --header "${base}.h" ${words} ${own_OPTIONS}
    COMMAND "${CMAKE_COMMAND}" "-DHEADER=${base}.h" "-DOUTPUT=${base}.options"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/nvcc_options.cmake"
    DEPENDS "${model}" gpusim::gpusimc ${own_DEPENDS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Exporting ${stem}" VERBATIM)
  target_sources(${target} PRIVATE "${base}.cu" "${base}.h")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_compile_features(${target} PRIVATE cuda_std_17)
  set_source_files_properties("${base}.cu" TARGET_DIRECTORY ${target} PROPERTIES
    COMPILE_OPTIONS "--options-file=${base}.options")
endfunction()
