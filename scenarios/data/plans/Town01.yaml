# CARLA's Town01: a ring of two-way streets and twelve T-junctions with traffic lights.
corner_m: 4
streets:
  - {points: [[0, 0], [394.3, 0], [394.3, 328.6], [0, 328.6]], loop: true}
  - points: [[90.4, 0], [90.4, 328.6]]
  - points: [[336.8, 0], [336.8, 328.6]]
  - points: [[156, 0], [156, 57.5]]
  - points: [[90.4, 57.5], [336.8, 57.5]]
  - points: [[90.4, 131.5], [336.8, 131.5]]
  - points: [[90.4, 197.1], [336.8, 197.1]]
