cmake_minimum_required(VERSION 3.18)
project(interlock CXX)

set(INTERLOCK_ARCH native CACHE STRING "The -march value. Empty builds for any CPU of this family.")
option(INTERLOCK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)

pybind11_add_module(_native NO_EXTRAS native/module.cpp)
target_compile_features(_native PRIVATE cxx_std_20)
# Not -ffast-math: a pixel with no reading is NaN, and must compare as one.
target_compile_options(_native PRIVATE
  -Wall -Wextra -fno-math-errno -fno-trapping-math -ffp-contract=fast
  --param=inline-unit-growth=200 --param=large-function-growth=400)
if(INTERLOCK_ARCH)
  target_compile_options(_native PRIVATE -march=${INTERLOCK_ARCH})
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(_native PRIVATE -mprefer-vector-width=512)
endif()
if(INTERLOCK_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(_native PRIVATE ${sanitizers} -O1 -g1)
  target_link_options(_native PRIVATE ${sanitizers})
endif()

include(${CMAKE_CURRENT_SOURCE_DIR}/install.cmake)
