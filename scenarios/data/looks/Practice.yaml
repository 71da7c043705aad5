# A dry, sandy town for tuning: unlike the training towns, and unlike the test towns too.
seed: 9
road: [152, 146, 138]
sidewalk: [170, 156, 136]
kerb: [168, 160, 148]
land: [158, 142, 100]
white_paint: [228, 226, 214]
yellow_paint: [222, 178, 48]
grain: 0.6
wear: 0.6
slab_m: 0.8
dash_m: 2.5
gap_m: 4.5
stop_lines: false
kerbs: true
forecourt_m: 2
hills_m: 22
skyline: [150, 128, 108]
skyline_deg: 5
street: &dry
  built: 0.65
  buildings:
    - {facade: plaster, colours: [[228, 222, 208], [214, 170, 104], [180, 116, 88]], storeys: [1, 3], setback_m: [1, 3], shops: 0.3}
    - {facade: glass, colours: [[96, 104, 112], [190, 180, 160]], storeys: [3, 7], width_m: [12, 20], setback_m: [1, 4]}
    - {facade: boards, colours: [[110, 140, 132], [160, 84, 70]], storeys: [1, 2], setback_m: [3, 6], roof: [176, 104, 66]}
  fenced: 0.9
  barriers:
    - {kind: stone, colour: [198, 176, 138], height_m: 1.5}
    - {kind: railing, colour: [214, 214, 210], height_m: 1.3}
    - {kind: hedge, colour: [104, 112, 66], height_m: 1.9}
  plants:
    - {kind: poplar, colour: [62, 88, 54], height_m: [8, 14]}
    - {kind: broadleaf, colour: [122, 132, 92], height_m: [4, 8]}
    - {kind: rock, colour: [180, 150, 116], height_m: [1, 2.5]}
  plants_per_100_m: 14
  parked: 0.2
  pole_spacing_m: 34
country: *dry
