# Builds the C example against an installed gpusim: cmake -S . -B build && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(shield LANGUAGES C)

if(NOT TARGET gpusim::gpusim)
  find_package(gpusim 0.1 REQUIRED)
endif()

add_executable(shield shield.c)
target_link_libraries(shield PRIVATE gpusim::gpusim m)
