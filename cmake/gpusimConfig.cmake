# What find_package(gpusim) reads.
include("${CMAKE_CURRENT_LIST_DIR}/gpusimTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/add_model.cmake")
