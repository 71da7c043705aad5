# With the same --work as `drills`, the cells of the `default` recipe are not trained again.
title: Do drills rank networks as long routes do?
collect: {towns: [Town01], weather: [train]}
compositions:
  weaves:
    weave_turn: 35
    weave_road: 15
    recuperations_turn_right_departure: 12
    recuperations_lane: 10
    recuperations_turn_left: 10
    recuperations_turn_right: 10
    drunk_dagger_hard: 8
  # These two are composition 10 with some of its maneuvers left out.
  no_recoveries: {forward: 30, turn_left: 10, turn_right: 10}
  no_left_turns:
    forward: 30
    drunk_dagger_soft: 20
    turn_right: 10
    recuperations_turn_right: 10
    recuperations_turn_right_departure: 10
recipes:
  brief: {steps: 150}
  short: {steps: 400}
sweep:
  - {composition: [10, weaves, no_recoveries, no_left_turns, 4], size: 15000, seed: [0, 1, 2]}
  - {composition: [10, weaves, 4], size: 15000, recipe: [brief, short]}
evaluate:
  - {name: drills, towns: [Town02], weather: [train, new], drills: 400}
  - name: long
    towns: [Town02]
    weather: [train, new]
    deal_weather: true
    route_count: 8
    autonomy: true
