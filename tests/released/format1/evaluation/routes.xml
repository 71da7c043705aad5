<?xml version="1.0" encoding="UTF-8"?>
<routes>
  <route id="0" town="Town02">
    <waypoint x="41.900" y="274.700" z="0.000" pitch="0.000" roll="0.000" yaw="90.000" />
    <waypoint x="41.900" y="295.698" z="0.000" pitch="0.000" roll="0.000" yaw="90.000" />
    <waypoint x="34.601" y="302.500" z="0.000" pitch="0.000" roll="0.000" yaw="-180.000" />
    <waypoint x="27.111" y="302.500" z="0.000" pitch="0.000" roll="0.000" yaw="-180.000" />
  </route>
  <route id="1" town="Town02">
    <waypoint x="45.900" y="219.207" z="0.000" pitch="0.000" roll="0.000" yaw="-90.000" />
    <waypoint x="45.900" y="197.893" z="0.000" pitch="0.000" roll="0.000" yaw="-90.000" />
    <waypoint x="34.120" y="187.600" z="0.000" pitch="0.000" roll="0.000" yaw="-180.000" />
    <waypoint x="33.128" y="187.600" z="0.000" pitch="0.000" roll="0.000" yaw="-180.000" />
  </route>
</routes>
