# Installs the library as a colcon package, or adds to a wheel the files that pip cannot find alone.

if(NOT SKBUILD)
  find_package(ament_cmake QUIET)
endif()

if(ament_cmake_FOUND)
  ament_get_python_install_dir(site_packages)
  set(home "${site_packages}/interlock")
  install(DIRECTORY "${CMAKE_CURRENT_LIST_DIR}/" DESTINATION "${home}"
    PATTERN __pycache__ EXCLUDE PATTERN native EXCLUDE PATTERN shipped EXCLUDE
    PATTERN "*.so" EXCLUDE)
else()
  set(home interlock)
endif()

install(TARGETS _native LIBRARY DESTINATION "${home}")
# In the source tree `shipped` holds links to these folders.
foreach(folder config robots scenes)
  install(DIRECTORY "${CMAKE_CURRENT_LIST_DIR}/../../${folder}" DESTINATION "${home}/shipped")
endforeach()

if(ament_cmake_FOUND)
  ament_package()
endif()
