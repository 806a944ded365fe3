<?xml version="1.0"?>
<!-- A small arm with a camera on its wrist. Lengths are metres. -->
<robot name="arm">
  <material name="paint"><color rgba="0.93 0.5 0.15 1"/></material>
  <material name="steel"><color rgba="0.3 0.32 0.36 1"/></material>

  <link name="base">
    <visual><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.09" length="0.1"/></geometry><material name="steel"/></visual>
  </link>
  <link name="upper_arm">
    <visual><geometry><sphere radius="0.06"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0.2"/><geometry><cylinder radius="0.04" length="0.4"/></geometry><material name="paint"/></visual>
  </link>
  <link name="forearm">
    <visual><geometry><sphere radius="0.05"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0.15"/><geometry><cylinder radius="0.03" length="0.3"/></geometry><material name="paint"/></visual>
  </link>
  <link name="hand">
    <visual><geometry><sphere radius="0.04"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0.045"/><geometry><box size="0.04 0.1 0.03"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0.04 0.11"/><geometry><box size="0.02 0.01 0.1"/></geometry><material name="paint"/></visual>
    <visual><origin xyz="0 -0.04 0.11"/><geometry><box size="0.02 0.01 0.1"/></geometry><material name="paint"/></visual>
  </link>
  <!-- As in ROS, an optical frame has +Z forward and +Y down. It lies inside the camera's housing. -->
  <link name="camera_optical_frame">
    <visual><geometry><box size="0.06 0.025 0.02"/></geometry><material name="steel"/></visual>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="base"/><child link="upper_arm"/><origin xyz="0 0 0.12"/><axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.6" effort="50" velocity="2"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.4"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" effort="30" velocity="2"/>
  </joint>
  <joint name="wrist" type="revolute">
    <parent link="forearm"/><child link="hand"/><origin xyz="0 0 0.3"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="10" velocity="3"/>
  </joint>
  <joint name="camera_mount" type="fixed">
    <parent link="hand"/><child link="camera_optical_frame"/><origin xyz="-0.032 0 0.05" rpy="0 0 -1.5707963"/>
  </joint>
</robot>
