# Composition 5 of the reference study, in percent of the training frames.
# The published figures add up to 101, so they count as weights.
drunk_dagger_hard: 5
drunk_dagger_medium: 5
drunk_dagger_soft: 5
forward: 26
recuperations_lane: 10
recuperations_turn_left: 10
recuperations_turn_right: 10
recuperations_turn_right_departure: 10
turn_left: 10
turn_right: 10
