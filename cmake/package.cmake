# The packages that cpack makes.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "/\\.deps/" "${PROJECT_SOURCE_DIR}/build[^/]*/"
  "/__pycache__/")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The gpusim project" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_FILE_NAME "gpusim-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DESCRIPTION "\
A model is plain Lua, which gpusim turns into a kernel for that one problem.
This package has the commands gpusim-run, gpusimc and gpusim-mcx, libgpusim
with its header, the Python package, the examples and the manual. To run on a
GPU, also install NVIDIA's driver and the CUDA Toolkit.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# The cpu back end compiles its kernels as it runs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "gcc | clang, libc6-dev, python3 (>= 3.10), python3-numpy, python3-matplotlib, python3-tqdm")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS mpi-default-bin)
include(CPack)
