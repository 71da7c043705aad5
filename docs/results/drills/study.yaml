title: Do drills tell mixes apart, and find what a mix lacks?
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
sweep:
  composition: [10, weaves, no_recoveries, no_left_turns, 4]
  size: 15000
  seed: [0, 1, 2, 3, 4]
evaluate: {towns: [Town01, Town02], weather: [train, new], drills: 400}

comparisons:
  - {name: Weaves beat composition 10, better: {composition: weaves}, than: {composition: 10}}
  - {name: Recoveries help, better: {composition: 10}, than: {composition: no_recoveries}}
  - {name: Left turns help, better: {composition: 10}, than: {composition: no_left_turns}}
