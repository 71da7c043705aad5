# Composition 6 of the reference study, in percent of the training frames.
drunk_dagger_hard: 7
drunk_dagger_medium: 7
drunk_dagger_soft: 7
forward: 30
recuperations_lane: 9
recuperations_turn_left: 8
recuperations_turn_right: 8
recuperations_turn_right_departure: 8
turn_left: 8
turn_right: 8
