# Installs the library as a colcon package, or adds to a wheel the files that pip cannot find alone.
# It sets `home`, the package's folder.

if(NOT SKBUILD)
  find_package(ament_cmake QUIET)
endif()

if(ament_cmake_FOUND)
  ament_get_python_install_dir(site_packages)
  set(home "${site_packages}/interlock")
  # File by file, because a symlink install of the whole folder would follow the links in it.
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_LIST_DIR}" *.py *.pyi)
  foreach(module IN LISTS modules)
    get_filename_component(folder "${module}" DIRECTORY)
    install(FILES "${module}" DESTINATION "${home}/${folder}")
  endforeach()
else()
  set(home interlock)
endif()

# In the source tree `shipped` holds links to these folders.
foreach(folder config launch robots scenes)
  install(DIRECTORY "${CMAKE_CURRENT_LIST_DIR}/../../${folder}" DESTINATION "${home}/shipped"
    PATTERN __pycache__ EXCLUDE)
endforeach()
