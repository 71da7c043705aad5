title: A network that works the pedals through traffic, in the unseen Town02
collect:
  # The generated towns are old towns, whose narrow streets and lights are like the test town's.
  # With only a few, a network learns their looks and fails in the next one.
  towns:
    [Town01, "random:0", "random:4", "random:8", "random:10", "random:14", "random:18", "random:20",
     "random:24", "random:28", "random:30", "random:34", "random:38", "random:40", "random:44",
     "random:48", "random:50", "random:54", "random:58", "random:60", "random:64", "random:68"]
  weather: [train]
  # Far enough back to see a traffic light from its stop line.
  camera: {width: 208, height: 84, fov_deg: 120, x_m: -0.3, z_m: 2.4, pitch_deg: -10}
  speed: 20
  traffic: dense
  vary_look: off
  keep_every: 6
  surplus: 1
  dagger_pct: 25
  dagger_fine_tunes: true

compositions:
  drive:
    weave_road: 12
    weave_turn: 14
    weave_junction: 22
    junction_late: 4
    recuperations_lane: 2
    follow_vehicle: 8
    lead_brakes: 8
    pedestrian_steps_out: 10
    stop_at_red: 10
    pull_away: 6
    pull_away_behind: 4

recipes:
  drive:
    resize: [176, 72]
    even_light: true
    augment: {glare: 0.1, puddles: 0, shadow: 0.2, tint: 0.1, blur: 0, noise: 2}
    huber_delta: 0.05
    steps: 8000

sweep:
  composition: drive
  size: 45000
  network: pilotnet-drive
  recipe: drive
  dagger_rounds: 1
  seed: [0, 1, 2]

# For NoCrash's own pairs, copy this file beside nocrash_Town02.xml, and give each test
# `routes: nocrash_Town02.xml` in place of `route_count`.
evaluate:
  - &test
    name: empty
    towns: [Town02]
    route_count: 25
    junctions: planned
    rules: nocrash
    lights: cycle
    weather: [new]
    deal_weather: true
    decide_every: 3
  - {<<: *test, name: regular, traffic: regular}
  - {<<: *test, name: dense, traffic: dense}
metric: success
