# What a wheel holds. The library and the commands lie inside the package.
set_property(TARGET gpusim PROPERTY VERSION) # a wheel has no links
set_property(TARGET gpusim PROPERTY SOVERSION)

# The loader then also finds NVRTC in NVIDIA's wheels for CUDA 12 and 13.
set_target_properties(gpusim gpusimc gpusim-run gpusim-mcx PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON
  INSTALL_RPATH "$ORIGIN/../../nvidia/cuda_nvrtc/lib;$ORIGIN/../../nvidia/cu13/lib")
set_target_properties(gs_python PROPERTIES INSTALL_RPATH "$ORIGIN/lib")

install(TARGETS gpusim gpusimc gpusim-run gpusim-mcx
  LIBRARY DESTINATION gpusim/lib RUNTIME DESTINATION gpusim/bin)
install(TARGETS gs_python DESTINATION gpusim)
install(FILES ${python_top_files} DESTINATION gpusim)
install(FILES ${python_plot_files} DESTINATION gpusim/_plots)
install(FILES driver/python/_gpusim_commands.py DESTINATION .)
