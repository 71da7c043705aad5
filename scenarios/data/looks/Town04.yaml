# A highway among mountains, rocks and firs, around a small town.
seed: 4
road: [178, 174, 172]
sidewalk: [184, 180, 172]
kerb: [190, 187, 180]
land: [122, 146, 80]
white_paint: [250, 250, 246]
yellow_paint: [228, 200, 84]
grain: 0.3
wear: 0.15
slab_m: 2.0
dash_m: 2.0
gap_m: 6.0
hills_m: 34
skyline: [112, 122, 116]
skyline_deg: 8
street:
  built: 0.6
  buildings:
    - {facade: boards, colours: [[132, 92, 66], [200, 196, 186], [120, 136, 146]], storeys: [1, 2], setback_m: [3, 6], roof: [72, 72, 76]}
    - {facade: plaster, colours: [[222, 216, 204], [202, 184, 160]], storeys: [2, 3], setback_m: [1, 3], shops: 0.6}
    - {facade: glass, colours: [[170, 174, 178]], storeys: [2, 4], width_m: [14, 22], setback_m: [2, 5]}
  barriers:
    - {kind: planks, colour: [196, 192, 182], height_m: 1.0}
    - {kind: hedge, colour: [66, 104, 56], height_m: 1.0}
  plants:
    - {kind: conifer, colour: [76, 116, 66], height_m: [8, 14]}
    - {kind: broadleaf, colour: [112, 142, 62], height_m: [5, 9]}
    - {kind: bush, colour: [84, 120, 60], height_m: [1, 2]}
  plants_per_100_m: 12
  parked: 0.25
country:
  fenced: 1
  barriers:
    - {kind: guard_rail, colour: [186, 188, 190], height_m: 0.85}
  plants:
    - {kind: conifer, colour: [66, 108, 62], height_m: [11, 20]}
    - {kind: conifer, colour: [108, 146, 78], height_m: [9, 16]}
    - {kind: conifer, colour: [84, 124, 66], height_m: [7, 13]}
    - {kind: rock, colour: [176, 168, 158], height_m: [1.2, 4]}
  plants_per_100_m: 28
  parked: 0
  pole_spacing_m: 90
