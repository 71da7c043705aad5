# CARLA's Town02: a smaller ring and eight T-junctions with traffic lights.
corner_m: 3
streets:
  - {points: [[-5.4, 107.4], [191.7, 107.4], [191.7, 304.5], [-5.4, 304.5]], loop: true}
  - points: [[-5.4, 189.6], [191.7, 189.6]]
  - points: [[43.9, 189.6], [43.9, 304.5]]
  - points: [[134.1, 189.6], [134.1, 238.9]]
  - points: [[43.9, 238.9], [191.7, 238.9]]
