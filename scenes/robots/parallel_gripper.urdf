<?xml version="1.0"?>
<!-- A generic parallel gripper made of boxes. It opens to 80 mm. -->
<robot name="parallel_gripper">
  <link name="gripper">
    <collision>
      <origin xyz="0 0 0.035"/>
      <geometry><box size="0.06 0.12 0.07"/></geometry>
    </collision>
  </link>
  <link name="left_finger">
    <collision>
      <origin xyz="0 0.006 0.03"/>
      <geometry><box size="0.02 0.012 0.06"/></geometry>
    </collision>
  </link>
  <joint name="finger_joint" type="prismatic">
    <parent link="gripper"/>
    <child link="left_finger"/>
    <origin xyz="0 0 0.07"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="100" velocity="0.15"/>
  </joint>
  <link name="right_finger">
    <collision>
      <origin xyz="0 -0.006 0.03"/>
      <geometry><box size="0.02 0.012 0.06"/></geometry>
    </collision>
  </link>
  <joint name="mimic_joint" type="prismatic">
    <parent link="gripper"/>
    <child link="right_finger"/>
    <origin xyz="0 0 0.07"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" effort="100" velocity="0.15"/>
    <mimic joint="finger_joint"/>
  </joint>
</robot>
