cmake_minimum_required(VERSION 3.18)
project(interlock CXX)

# What is built may be copied to another machine, so by default it needs nothing of this one's CPU.
set(portable "")
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(portable x86-64-v2 x86-64-v3 x86-64-v4)
endif()
set(INTERLOCK_ARCH "${portable}" CACHE STRING
  "A -march value, or several x86-64 levels to choose from at import. Empty is the compiler's own.")
option(INTERLOCK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)
include(${CMAKE_CURRENT_SOURCE_DIR}/install.cmake)

# Builds `_native` for `arch`, into `folder` of the package.
function(add_native target arch folder)
  pybind11_add_module(${target} NO_EXTRAS native/module.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_compile_features(${target} PRIVATE cxx_std_20)
  # Not -ffast-math: a pixel with no reading is NaN, and must compare as one.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-psabi -fno-math-errno -fno-trapping-math -ffp-contract=fast
    --param=inline-unit-growth=200 --param=large-function-growth=400)
  if(arch)
    target_compile_options(${target} PRIVATE -march=${arch})
  endif()
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(${target} PRIVATE -mprefer-vector-width=512)
  endif()
  if(INTERLOCK_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${sanitizers} -O1 -g1)
    target_link_options(${target} PRIVATE ${sanitizers})
  endif()
  install(TARGETS ${target} LIBRARY DESTINATION "${home}/${folder}")
endfunction()

list(LENGTH INTERLOCK_ARCH count)
if(count LESS 2)
  add_native(_native "${INTERLOCK_ARCH}" .)
else()
  foreach(level IN LISTS INTERLOCK_ARCH)
    if(NOT level MATCHES "^x86-64-v[234]$")
      message(FATAL_ERROR "A list in INTERLOCK_ARCH takes x86-64-v2, -v3 and -v4, not ${level}")
    endif()
    add_native(_native_${level} ${level} _builds/${level})
  endforeach()
endif()

if(ament_cmake_FOUND)
  ament_package()
endif()
