# Composition 12 of the reference study, in percent of the training frames.
drunk_dagger_hard: 3
drunk_dagger_medium: 3
drunk_dagger_soft: 3
forward: 30
recuperations_lane: 3
recuperations_turn_left: 3
recuperations_turn_right: 3
recuperations_turn_right_departure: 2
turn_left: 20
turn_right: 30
