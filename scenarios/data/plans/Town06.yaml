# A sketch of CARLA's Town06: the same kinds of road in about the same places, not the same map.
# Every road is one-way, so no lane has an oncoming one beside it.
sketch: true
one_way: true
lane_width_m: 3.5
shoulder_m: 1
sidewalk_m: 0
corner_m: 7
radius_m: 26
streets:
  # Two long highways, each out and back.
  - {points: [[665, -18], [-365, -18], [-365, 245], [665, 245]], loop: true, lanes: 4, radius_m: 45}
  - {points: [[665, 143], [-320, 143], [-320, 45], [665, 45]], lanes: 4, radius_m: 49}

  # An avenue that crosses them all, and turns back on itself at both ends.
  - points: [[-6, -95], [-6, 345], [-20, 385], [-20, 425], [20, 425], [20, 385], [6, 345],
             [6, -95], [20, -130], [20, -170], [-20, -170], [-20, -130]]
    loop: true
    lanes: 2
    radius_m: 20

  # U-turn loops, from one left lane to the other.
  - points: [[-115, -12.75], [-155, -12.75], [-155, 39.75], [-115, 39.75]]
  - points: [[105, 39.75], [145, 39.75], [145, -12.75], [105, -12.75]]
  - points: [[480, 39.75], [520, 39.75], [520, -12.75], [480, -12.75]]
  - {points: [[-195, 148.25], [-250, 148.25], [-250, 239.75], [-195, 239.75]], radius_m: 40}
  - {points: [[-130, 239.75], [-75, 239.75], [-75, 148.25], [-130, 148.25]], radius_m: 40}

  # Ramps from one highway to the next.
  - points: [[205, 50.25], [250, 50.25], [250, 100], [150, 137.75], [125, 137.75]]
  - points: [[500, 50.25], [545, 50.25], [545, 100], [475, 137.75], [450, 137.75]]
  - points: [[90, 239.75], [115, 239.75], [260, 200], [260, 148.25], [215, 148.25]]
