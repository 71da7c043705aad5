title: A residual network against PilotNet, on a maneuver and a metric of our own
collect: {towns: [Town01], weather: [ClearNoon]}
maneuvers: maneuvers.yaml
compositions:
  nudged: {forward: 20, nudge: 20, weave_turn: 40, turn_left: 10, turn_right: 10}
sweep:
  composition: nudged
  size: 4000
  network: [pilotnet, "residual:build"]
  seed: [0, 1]
evaluate: {towns: [Town02], weather: [ClearNoon], route_count: 4, route_length: 100}
metric: metrics:centred_m
