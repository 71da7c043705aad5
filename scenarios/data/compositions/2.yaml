# Composition 2 of the reference study, in percent of the training frames.
drunk_dagger_hard: 8
drunk_dagger_medium: 8
drunk_dagger_soft: 8
forward: 28
recuperations_lane: 8
recuperations_turn_left: 8
recuperations_turn_right: 8
recuperations_turn_right_departure: 8
turn_left: 8
turn_right: 8
