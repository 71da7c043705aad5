# What `collect` can record. The keys are explained in docs/maneuvers.md.

drunk_dagger_hard:
  title: steering held at ±0.6 for 1 s, then the expert recovers
  sites: [road]
  swerve: {steer: 0.6}

drunk_dagger_medium:
  title: steering held at ±0.45 for 1 s, then the expert recovers
  sites: [road]
  swerve: {steer: 0.45}

drunk_dagger_soft:
  title: steering held at ±0.3 for 1 s, then the expert recovers
  sites: [road]
  swerve: {steer: 0.3}

forward:
  title: lane following where the right steering is about 0
  sites: [road]

recuperations_lane:
  title: from the oncoming lane back to the right one
  sites: [two_way_road]
  stray: {lanes: [0.7, 1.1], side: left, begin: [0, 0], angle_deg: [15, 30]}

recuperations_turn_left:
  title: back to the centre of the lane after a bad left turn
  sites: [left_turn]
  stray: {lanes: [0.2, 0.5], begin: [0.2, 0.7], angle_deg: [15, 50]}

recuperations_turn_right:
  title: back to the centre of the lane after a bad right turn
  sites: [right_turn]
  stray: {lanes: [0.2, 0.5], begin: [0.2, 0.7], angle_deg: [15, 50]}

recuperations_turn_right_departure:
  title: back to the right lane after a right turn that ended in the oncoming one
  sites: [right_turn_into_two_way]
  stray: {lanes: [0.6, 1.0], side: left, begin: [0.4, 0.7], angle_deg: [20, 45]}

turn_left:
  title: a left turn, at a junction or a sharp bend
  sites: [left_turn]

turn_right:
  title: a right turn, at a junction or a sharp bend
  sites: [right_turn]

# The 16 compositions leave the rest at 0.

junction_approach:
  title: the few metres where the ways through a junction part, which teach the command
  sites: [fork]
  start_off_m: 0.7
  start_off_deg: 10

junction_late:
  title: the wheel is held straight past where the ways part, while the label follows the command
  sites: [fork]
  swerve: {steer: 0, seconds: 3.2}
  start_off_m: 0.3
  start_off_deg: 2

weave_road:
  title: weaving within the lane, on a road that is straight or bends gently
  sites: [road]
  weave: &weave {aside_m: 1.1, every_m: [2, 7]}
  start_off_m: 1.0
  start_off_deg: 15

weave_turn:
  title: weaving through a turn or a fork
  sites: [left_turn, right_turn, fork]
  weave: *weave
  start_off_m: 0.8
  start_off_deg: 10

weave_junction:
  title: weaving for as long as a left or right command lasts
  sites: [commanded_turn]
  weave: *weave
  start_off_m: 0.8
  start_off_deg: 10

weave_highway_junction:
  title: the same onto or off a road with several lanes each way, where few turns are
  sites: [highway_turn]
  weave: *weave
  start_off_m: 0.8
  start_off_deg: 10

lane_change_left:
  title: a planned change to the lane on the left
  sites: [left_lane_change]
  start_off_m: 0.5
  start_off_deg: 4

lane_change_right:
  title: a planned change to the lane on the right
  sites: [right_lane_change]
  start_off_m: 0.5
  start_off_deg: 4

dagger:
  title: a network drives, the expert labels, and takes over before a crash
  sites: [fork, left_turn, right_turn, road, left_lane_change, right_lane_change]
  driven_m: 25

# These teach the pedals. The car weaves a little, so that a hazard is not always dead ahead.

follow_vehicle:
  title: closing on a slower vehicle, and following it
  sites: [road, left_turn, right_turn]
  hazard: slow_vehicle
  seconds: 6
  <<: &sway {weave: {aside_m: 0.5, every_m: [4, 12]}, start_off_m: 0.4, start_off_deg: 4}

lead_brakes:
  title: stopping behind a vehicle that brakes hard
  sites: [road, left_turn, right_turn]
  hazard: braking_vehicle
  seconds: 6
  <<: *sway

pedestrian_steps_out:
  title: stopping for a pedestrian who steps off the kerb, and going on
  sites: [two_way_road]
  hazard: pedestrian
  seconds: 9
  <<: *sway

stop_at_red:
  title: stopping for a light that is red, or that turns yellow
  sites: [traffic_light]
  hazard: red_light
  seconds: 6
  <<: *sway

pull_away:
  title: pulling away when the light turns green
  sites: [traffic_light]
  hazard: green_light
  seconds: 4
  <<: *sway

pull_away_behind:
  title: pulling away when the vehicle ahead does
  sites: [road]
  hazard: leaving_vehicle
  seconds: 5
  <<: *sway
