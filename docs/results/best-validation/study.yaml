title: One seed of `best`, before and after DAgger, in the towns that its settings are chosen on
collect:
  towns: [Town01, Town04, "random:0-39"]
  town_shares: {Town01: 12, Town04: 10, "random:0-39": 78}
  weather: [train]
  camera: {width: 240, height: 96, fov_deg: 130, x_m: 0.3, z_m: 2.5, pitch_deg: -24}
  vary_look: off
  keep_every: 8
  surplus: 1
  dagger_pct: 25
  dagger_fine_tunes: true

compositions:
  routes:
    weave_road: 15
    weave_turn: 18
    weave_junction: 22
    weave_highway_junction: 17
    junction_late: 5
    recuperations_lane: 6
    recuperations_turn_left: 3
    recuperations_turn_right: 3
    recuperations_turn_right_departure: 3
    lane_change_left: 4
    lane_change_right: 4

recipes:
  p:
    crop: {top: 0.1}
    resize: [160, 70]
    decision_share: 0
    even_light: true
    augment:
      early_command: 0.4
      hue_deg: 12
      saturation: [0.6, 1.5]
      colour_cast: 0.1
      shadow: 0.2
      tint: 0.1
      glare: 0.1
      puddles: 0
      clutter: 0
      contrast: [0.8, 1.4]
      brightness: [0.6, 1.35]
      blur: 0
      noise: 2
    huber_delta: 0.05
    optimiser: muon
    learning_rate: 0.004
    freeze_batch_norm_last: 0.6
    last_relu_shift: 1.5
    steps: 12000
    epochs: 4

sweep:
  composition: routes
  size: 75000
  network: pilotnet-command
  recipe: p
  dagger_rounds: [0, 1]

evaluate:
  name: routes
  towns: ["random:100-109"]
  junctions: planned
  weather: [new]
  deal_weather: true
  route_count: 3
  decide_every: 3
