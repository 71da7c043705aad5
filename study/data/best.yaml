title: A network that follows routes through the unseen Town02 and Town06
collect:
  # The generated towns bring the wide junctions, medians and roundabouts that the other two lack.
  towns: [Town01, Town04, "random:0-39"]
  town_shares: {Town01: 12, Town04: 10, "random:0-39": 78}
  weather: [train]
  # High and wide, so that a junction's corners stay in sight while the car crosses it.
  camera: {width: 240, height: 96, fov_deg: 130, x_m: 0.3, z_m: 2.5, pitch_deg: -24}
  # Forty towns give variety enough. With kerbs and paint hidden too, many junctions cannot be read.
  vary_look: off
  keep_every: 8
  surplus: 1
  # With the scripted frames, that makes 100,000.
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
  longer:
    crop: {top: 0.1}
    resize: [160, 70]
    decision_share: 0
    even_light: true
    augment:
      early_command: 0.4
      # Yellow must stay yellow, and harsh changes drown the markings of a wet road.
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
  recipe: longer
  dagger_rounds: 1
  seed: [0, 1, 2]

evaluate:
  towns: [Town02, Town06]
  junctions: planned
  weather: [new]
  deal_weather: true
  route_count: 25
  decide_every: 3
