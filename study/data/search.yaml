title: A search for a better mix than composition 10
collect: {towns: [Town01], weather: [train]}
search:
  size: 15000
  networks: 60
  maneuvers:
    - drunk_dagger_hard
    - drunk_dagger_medium
    - drunk_dagger_soft
    - forward
    - recuperations_lane
    - recuperations_turn_left
    - recuperations_turn_right
    - recuperations_turn_right_departure
    - turn_left
    - turn_right
    - weave_road
    - weave_turn
  # The first four old towns, whose narrow two-way streets are the kind that Town01 teaches.
  validation: {towns: ["random:0", "random:4", "random:8", "random:10"], drills: 100}
  baselines: [10]
  test_seeds: [0, 1, 2, 3, 4]
evaluate:
  - {name: drills, towns: [Town02], weather: [train, new], drills: 400}
  - name: long
    towns: [Town02]
    weather: [train, new]
    deal_weather: true
    route_count: 16
    autonomy: true
