# Composition 4 of the reference study, in percent of the training frames.
drunk_dagger_hard: 6
drunk_dagger_medium: 6
drunk_dagger_soft: 6
forward: 28
recuperations_lane: 6
recuperations_turn_left: 6
recuperations_turn_right: 6
recuperations_turn_right_departure: 6
turn_left: 10
turn_right: 20
