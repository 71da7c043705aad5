# What drills test. The keys are explained in docs/drills.md.

keep_lane:
  title: keeping the lane on straight road
  site: straight
  offset_m: [-0.4, 0.4]
  heading_deg: [[-6, -2], [2, 6]]
  taught_by: [weave_road, forward]

recover_offset:
  title: coming back from beside the lane's centre
  site: straight
  offset_m: [[-2.2, -0.5], [0.5, 1.8]]
  heading_deg: [-3, 3]
  taught_by: [weave_road, drunk_dagger_soft, drunk_dagger_medium]

recover_heading:
  title: coming back from a wrong heading
  site: straight
  offset_m: [-0.3, 0.3]
  heading_deg: [[-45, -8], [8, 45]]
  taught_by: [drunk_dagger_hard, drunk_dagger_medium, weave_road]

recover_oncoming:
  title: coming back from the oncoming lane
  site: two_way_straight
  offset_m: [-4.5, -2.2]
  heading_deg: [-12, 12]
  seconds: 8
  taught_by: [recuperations_lane, recuperations_turn_right_departure]

left_bend:
  title: a left bend, entered well
  site: left_bend
  <<: &well {offset_m: [-0.3, 0.3], heading_deg: [-5, 5]}
  taught_by: &left [turn_left, weave_turn]

left_bend_badly:
  title: a left bend, entered badly
  site: left_bend
  <<: &badly {offset_m: [[-1.8, -0.5], [0.5, 1.5]], heading_deg: [-25, 25]}
  taught_by: &left_badly [weave_turn, recuperations_turn_left]

right_bend:
  title: a right bend, entered well
  site: right_bend
  <<: *well
  taught_by: &right [turn_right, weave_turn]

right_bend_badly:
  title: a right bend, entered badly
  site: right_bend
  <<: *badly
  taught_by: &right_badly [weave_turn, recuperations_turn_right, recuperations_turn_right_departure]

left_turn:
  title: finishing a left turn in a junction, entered well
  site: left_turn
  <<: *well
  taught_by: *left

left_turn_badly:
  title: finishing a left turn in a junction, entered badly
  site: left_turn
  <<: *badly
  taught_by: *left_badly

right_turn:
  title: finishing a right turn in a junction, entered well
  site: right_turn
  <<: *well
  taught_by: *right

right_turn_badly:
  title: finishing a right turn in a junction, entered badly
  site: right_turn
  <<: *badly
  taught_by: *right_badly

t_junction:
  title: committing to one way at a T-junction
  site: t_junction
  <<: &junction {offset_m: [-0.8, 0.8], heading_deg: [-10, 10], seconds: 6}
  taught_by: [weave_turn, turn_right, turn_left]

cross_junction:
  title: crossing a junction that has a way ahead
  site: crossing
  <<: *junction
  taught_by: [weave_road, forward]

# These are for drivers that take commands.

exit_left:
  title: taking the left exit when told to
  site: left_exit
  <<: *junction
  taught_by: &exits [junction_approach, junction_late, weave_junction]

exit_straight:
  title: going straight on when told to
  site: straight_exit
  <<: *junction
  taught_by: [junction_approach, junction_late]

exit_right:
  title: taking the right exit when told to
  site: right_exit
  <<: *junction
  taught_by: *exits

lane_change_left:
  title: changing to the lane on the left when told to
  site: left_lane_change
  <<: &change {offset_m: [-0.7, 0.7], heading_deg: [-6, 6], seconds: 7}
  taught_by: [lane_change_left]

lane_change_right:
  title: changing to the lane on the right when told to
  site: right_lane_change
  <<: *change
  taught_by: [lane_change_right]

# The rest are for drivers that work the pedals.

follow_vehicle:
  title: following a slower vehicle
  site: straight
  hazard: slow_vehicle
  <<: &hazard {offset_m: [-0.3, 0.3], heading_deg: [-3, 3], seconds: 7}
  taught_by: [follow_vehicle]

lead_brakes:
  title: stopping behind a vehicle that brakes hard
  site: straight
  hazard: braking_vehicle
  <<: *hazard
  taught_by: [lead_brakes]

pedestrian_steps_out:
  title: stopping for a pedestrian who steps out
  site: two_way_straight
  hazard: pedestrian
  <<: *hazard
  taught_by: [pedestrian_steps_out]

stop_at_red:
  title: stopping at a red light
  site: traffic_light
  hazard: red_light
  <<: *hazard
  taught_by: [stop_at_red]

pull_away:
  title: pulling away when the light turns green
  site: traffic_light
  hazard: green_light
  <<: *hazard
  taught_by: [pull_away]

pull_away_behind:
  title: pulling away when the vehicle ahead does
  site: straight
  hazard: leaving_vehicle
  <<: *hazard
  taught_by: [pull_away_behind]
