title: The data and recipe of `best` for a network with no command
# It cannot know of a lane change, so the mix has none.
collect:
  towns: [Town01, Town04]
  weather: [train]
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

recipes:
  longer:
    crop: {top: 0}
    resize: [160, 70]
    decision_share: 0
    augment:
      mirror: 0.4
      mirror_whitens: true
      mirror_except: [recuperations_lane, recuperations_turn_right_departure]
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
    steps: 10000
    epochs: 10

sweep: {composition: routes, size: 27000, network: pilotnet, recipe: longer}

evaluate: {towns: [Town02, Town06], junctions: any, weather: new, deal_weather: true, route_count: 25}
