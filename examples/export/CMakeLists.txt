# Builds two models into one CUDA program: cmake -S . -B build && cmake --build build
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPU to build for")
project(two_models LANGUAGES CUDA)

find_package(gpusim 0.1 REQUIRED)

add_executable(two_models two_models.cu)
gpusim_add_model(two_models ../01_pi.lua PREFIX pi)
gpusim_add_model(two_models ../embed/shield.lua DEFINES thickness=2)
