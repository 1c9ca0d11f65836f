cmake_minimum_required(VERSION 3.20)
project(interlock_cli NONE)

find_package(ament_cmake REQUIRED)

ament_python_install_package(${PROJECT_NAME} PACKAGE_DIR . SKIP_COMPILE)
install(PROGRAMS interlock DESTINATION bin)
ament_package()
