# Composition 14 of the reference study, in percent of the training frames.
drunk_dagger_hard: 5
drunk_dagger_medium: 5
drunk_dagger_soft: 5
forward: 30
recuperations_lane: 5
recuperations_turn_left: 5
recuperations_turn_right: 5
recuperations_turn_right_departure: 5
turn_left: 15
turn_right: 20
