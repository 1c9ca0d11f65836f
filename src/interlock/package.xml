<?xml version="1.0"?>
<package format="3">
  <name>interlock</name>
  <version>0.1.0</version>
  <description>Collision kernel, world, authority and evidence, as a library that needs no ROS</description>
  <maintainer email="maintainers@interlock.invalid">Interlock maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <build_depend>pybind11-dev</build_depend>
  <build_depend>python3-dev</build_depend>
  <exec_depend>python3-cryptography</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
