# For any town with no look of its own: mixed streets, and farmland where the sidewalks end.
street:
  built: 0.75
  buildings:
    - {facade: brick, colours: [[146, 92, 74], [170, 140, 112]], storeys: [2, 5], setback_m: [1, 2], shops: 0.5}
    - {facade: plaster, storeys: [1, 3], roof: [118, 82, 68]}
    - {facade: glass, colours: [[150, 156, 162]], storeys: [4, 9], width_m: [14, 24], setback_m: [1, 4]}
  barriers:
    - {kind: railing, colour: [60, 62, 66], height_m: 1.5}
    - {kind: hedge, colour: [76, 108, 54]}
  parked: 0.2
country:
  built: 0.08
  buildings:
    - {facade: boards, colours: [[150, 66, 54], [204, 198, 184]], storeys: [1, 2], setback_m: [6, 14], roof: [92, 90, 90]}
  barriers:
    - {kind: planks, colour: [138, 116, 88], height_m: 1.1}
    - {kind: hedge, colour: [84, 112, 52], height_m: 1.4}
    - {kind: guard_rail, colour: [176, 178, 180], height_m: 0.85}
  plants:
    - {kind: broadleaf}
    - {kind: conifer, colour: [68, 102, 58], height_m: [9, 16]}
    - {kind: bush, height_m: [1, 2.5]}
  plants_per_100_m: 18
  parked: 0.03
  pole_spacing_m: 80
