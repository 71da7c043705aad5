# Composition 0 of the reference study, in percent of the training frames.
drunk_dagger_hard: 10
drunk_dagger_medium: 10
drunk_dagger_soft: 10
forward: 10
recuperations_lane: 10
recuperations_turn_left: 10
recuperations_turn_right: 10
recuperations_turn_right_departure: 10
turn_left: 10
turn_right: 10
