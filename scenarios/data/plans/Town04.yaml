# A sketch of CARLA's Town04: the same kinds of road in about the same places, not the same map.
sketch: true
lane_width_m: 3.5
sidewalk_m: 3
streets:
  # A figure-of-eight highway that crosses itself on an 11 m overpass.
  - points: [[-500, 22], [-400, 22], [-330, 22], [-150, 22, 11], [150, 22, 11], [340, 22],
             [395, 22], [395, -380], [0, -380], [0, 420], [-500, 420]]
    loop: true
    lanes: 4
    median_m: 5
    shoulder_m: 1
    sidewalk_m: 0
    radius_m: 160

  # The cloverleaf. A ramp starts and ends along the middle of the highway's outer lane.
  - &ramp
    points: [[65, 37.75, 11], [130, 37.75, 11], [130, 145, 5.5], [15.75, 145], [15.75, 80]]
    one_way: true
    shoulder_m: 1
    sidewalk_m: 0
    radius_m: 53
  - <<: *ramp
    points: [[-15.75, 80], [-15.75, 145], [-130, 145, 5.5], [-130, 37.75, 11], [-65, 37.75, 11]]
  - <<: *ramp
    points: [[-65, 6.25, 11], [-130, 6.25, 11], [-130, -101, 5.5], [-15.75, -101], [-15.75, -36]]
  - <<: *ramp
    points: [[15.75, -36], [15.75, -101], [130, -101, 5.5], [130, 6.25, 11], [65, 6.25, 11]]

  # Two long slip roads that cut the corners.
  - <<: *ramp
    points: [[-15.75, -215], [-15.75, -175], [-170, -120], [-300, -85], [-350, 6.25], [-395, 6.25]]
    radius_m: 70
  - <<: *ramp
    points: [[15.75, 255], [15.75, 215], [200, 190], [445, 110], [445, 0], [410.75, -70],
             [410.75, -100]]
    radius_m: 80

  # The small town inside the northern loop.
  - points: [[15.75, -172], [379.25, -172]]
  - {points: [[202, -364.25], [202, -150], [202, -120], [312, -120]], radius_m: 30}
  - {points: [[60, -172], [60, -310], [257, -310], [280, -310], [312, -310], [312, -85],
              [312, -68], [379.25, -68]], radius_m: 100}
  - {points: [[130, -172], [130, -248], [185, -248], [335, -248], [350, -248], [350, -135],
              [350, -120], [312, -120]], radius_m: 55}
  - points: [[257, -310], [257, -120]]
stop_signs: [[60, -172], [130, -172], [257, -310], [257, -120], [350, -172]]
