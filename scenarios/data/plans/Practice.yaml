# A town to tune on, so that the test towns stay unseen. CARLA has no such map.
streets:
  # The ring has a notch, so it bends both ways.
  - points: [[0, 0], [270, 0], [270, 130], [205, 130], [205, 215], [0, 215]]
    loop: true
  - points: [[75, 0], [75, 215]]
  - points: [[0, 70], [75, 70]]
  # An avenue with two lanes each way.
  - {points: [[75, 70], [270, 70]], lanes: 2, lane_width_m: 3.5}
  - {points: [[160, 70], [160, 115], [135, 165], [135, 215]], radius_m: 45}
  - points: [[0, 150], [75, 150]]
stop_signs: [[75, 150]]
