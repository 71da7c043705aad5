title: A network that follows routes through the unseen Town02 and Town06
collect: {towns: [Town01, Town04], weather: [train]}

compositions:
  routes:
    forward: 14
    drunk_dagger_soft: 6
    drunk_dagger_medium: 4
    drunk_dagger_hard: 4
    recuperations_lane: 2
    recuperations_turn_left: 12
    recuperations_turn_right: 10
    recuperations_turn_right_departure: 3
    turn_left: 13
    turn_right: 10
    junction_approach: 14
    lane_change_left: 4
    lane_change_right: 4

recipes:
  longer:
    # Only the road, at the camera's own resolution: it halves the cost of a step.
    crop: {top: 0.4}
    resize: [160, 69]
    augment: {viewpoint: 0.3}
    steps: 4000

sweep:
  composition: routes
  size: 30000
  network: pilotnet-command
  recipe: longer
  seed: [0, 1, 2]

# 25 routes in each town, shared between the three weathers of `new`.
evaluate:
  - &test {name: wet, towns: [Town02, Town06], junctions: planned, weather: [WetSunset], route_count: 9}
  - {<<: *test, name: soft, weather: [SoftRainSunset], route_count: 8, route_seed: 1}
  - {<<: *test, name: mid, weather: [MidRainyNoon], route_count: 8, route_seed: 2}
