# Composition 10 of the reference study, in percent of the training frames.
drunk_dagger_hard: 0
drunk_dagger_medium: 0
drunk_dagger_soft: 20
forward: 30
recuperations_lane: 0
recuperations_turn_left: 10
recuperations_turn_right: 10
recuperations_turn_right_departure: 10
turn_left: 10
turn_right: 10
