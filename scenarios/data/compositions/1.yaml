# Composition 1 of the reference study, in percent of the training frames.
drunk_dagger_hard: 9
drunk_dagger_medium: 9
drunk_dagger_soft: 9
forward: 19
recuperations_lane: 9
recuperations_turn_left: 9
recuperations_turn_right: 9
recuperations_turn_right_departure: 9
turn_left: 9
turn_right: 9
