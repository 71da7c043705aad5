title: A network that follows routes through the unseen Town02 and Town06
collect: {towns: [Town01, Town04], weather: [train]}

compositions:
  routes:
    forward: 20
    drunk_dagger_soft: 14
    drunk_dagger_medium: 3
    recuperations_turn_left: 10
    recuperations_turn_right: 9
    recuperations_turn_right_departure: 2
    turn_left: 12
    turn_right: 9
    junction_approach: 11
    lane_change_left: 5
    lane_change_right: 5

recipes:
  longer:
    # At the camera's own resolution, a step costs about half as much.
    resize: [160, 77]
    # Five weathers vary the light already, and harsh changes drown the markings of a wet road.
    augment: {viewpoint: 0.15, tint: 0.2, contrast: [0.8, 1.4], brightness: [0.6, 1.35], blur: 0, noise: 2}
    huber_delta: 0.05
    steps: 10000
    epochs: 10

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
