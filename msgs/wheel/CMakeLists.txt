# Builds interlock_msgs and every stand-in as one wheel, against the ROS that pip has installed.
cmake_minimum_required(VERSION 3.20)
project(interlock_msgs_wheel)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python3_EXECUTABLE} -c "import ament_package; print(ament_package.__path__[0], end='')"
  OUTPUT_VARIABLE package COMMAND_ERROR_IS_FATAL ANY)
get_filename_component(ros "${package}/../../../.." ABSOLUTE)
list(PREPEND CMAKE_PREFIX_PATH "${ros}")
set(ENV{AMENT_PREFIX_PATH} "${ros}")
include(../../scripts/mend_ros_wheels.cmake)

set(BUILD_TESTING OFF)
set(PYTHON_INSTALL_DIR "lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/site-packages"
  CACHE STRING "")
file(GLOB manifests ../interlock_msgs/package.xml ../stand_ins/*/package.xml)
foreach(manifest IN LISTS manifests)
  get_filename_component(folder "${manifest}" DIRECTORY)
  get_filename_component(name "${folder}" NAME)
  add_subdirectory("${folder}" "${name}")
endforeach()
