# Composition 15 of the reference study, in percent of the training frames.
drunk_dagger_hard: 5
drunk_dagger_medium: 5
drunk_dagger_soft: 5
forward: 15
recuperations_lane: 5
recuperations_turn_left: 5
recuperations_turn_right: 5
recuperations_turn_right_departure: 5
turn_left: 20
turn_right: 30
