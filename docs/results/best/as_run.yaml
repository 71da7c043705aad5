title: A network that follows routes through the unseen Town02 and Town06
collect:
  towns: [Town01, Town04]
  weather: [train]
  # High and wide, so that a junction's corners stay in sight while the car crosses it.
  camera: {width: 160, height: 70, fov_deg: 130, x_m: 0, z_m: 3, pitch_deg: -30}
  surplus: 9

compositions:
  routes:
    weave_road: 24
    weave_turn: 20
    weave_junction: 18
    weave_highway_junction: 12
    junction_late: 8
    recuperations_lane: 5
    recuperations_turn_left: 4
    recuperations_turn_right: 4
    recuperations_turn_right_departure: 3
    lane_change_left: 5
    lane_change_right: 5

recipes:
  longer:
    crop: {top: 0}
    resize: [160, 70]
    decision_share: 0
    augment:
      # The training towns have no kerb on the left, and hardly a turn from an outer lane.
      mirror: 0.4
      mirror_whitens: true
      mirror_except: [recuperations_lane, recuperations_turn_right_departure]
      early_command: 0.4
      # Yellow must stay yellow, and harsh changes drown the markings of a wet road.
      hue_deg: 12
      saturation: [0.6, 1.5]
      colour_cast: 0.1
      shadow: 0.3
      tint: 0.2
      contrast: [0.8, 1.4]
      brightness: [0.6, 1.35]
      blur: 0
      noise: 2
    huber_delta: 0.05
    optimiser: muon
    learning_rate: 0.004
    steps: 20000
    epochs: 10

sweep:
  composition: routes
  size: 30000
  network: pilotnet-command
  recipe: longer
  seed: [0, 1, 2]

evaluate:
  {towns: [Town02, Town06], junctions: planned, weather: [new], deal_weather: true, route_count: 25}
