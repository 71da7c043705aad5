title: The four networks, from Town01 to the unseen Town02
collect: {towns: [Town01], weather: [ClearNoon]}
compositions:
  turns:
    forward: 15
    drunk_dagger_soft: 10
    drunk_dagger_hard: 5
    recuperations_lane: 5
    recuperations_turn_left: 20
    recuperations_turn_right: 15
    recuperations_turn_right_departure: 5
    turn_left: 15
    turn_right: 10
  commands:
    forward: 12
    drunk_dagger_soft: 10
    recuperations_turn_left: 13
    recuperations_turn_right: 10
    recuperations_turn_right_departure: 5
    turn_left: 12
    turn_right: 8
    junction_approach: 10
    junction_late: 20
sweep:
  - {network: pilotnet, composition: 10, size: 8000}
  - {network: [nvidia-64, comma], composition: turns, size: 20000}
  - {network: pilotnet-command, composition: commands, size: 20000}
evaluate: {towns: [Town02], weather: [ClearNoon]}
