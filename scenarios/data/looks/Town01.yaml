# A small river town: pale roads, brick shops, houses behind fences, and conifers.
seed: 1
road: [172, 167, 156]
sidewalk: [163, 157, 148]
kerb: [150, 145, 137]
land: [106, 128, 62]
grain: 0.55
wear: 0.25
slab_m: 1.0
stop_lines: false
hills_m: 16
skyline: [70, 100, 62]
street:
  built: 0.6
  buildings:
    - {facade: brick, colours: [[150, 84, 62], [128, 78, 64], [166, 118, 88]], storeys: [2, 3], setback_m: [1, 1.5], shops: 0.7}
    - {facade: plaster, colours: [[214, 200, 170], [196, 176, 146], [206, 204, 196]], storeys: [1, 2], setback_m: [4, 8], roof: [140, 84, 58]}
    - {facade: boards, colours: [[172, 146, 112], [190, 184, 166]], storeys: [1, 2], width_m: [8, 13], setback_m: [4, 8], roof: [96, 80, 70]}
    - {facade: concrete, colours: [[180, 176, 170], [158, 150, 144]], storeys: [3, 5], width_m: [11, 16], setback_m: [1, 6]}
  fenced: 0.9
  barriers:
    - {kind: planks, colour: [146, 112, 76], height_m: 1.4}
    - {kind: railing, colour: [70, 76, 74], height_m: 2.2}
    - {kind: hedge, colour: [78, 106, 46], height_m: 1.3}
    - {kind: brick, colour: [152, 92, 68], height_m: 0.8}
  plants: &plants
    - {kind: conifer, colour: [72, 108, 52], height_m: [10, 18]}
    - {kind: conifer, colour: [98, 128, 56], height_m: [8, 14]}
    - {kind: broadleaf, colour: [82, 106, 46], height_m: [7, 12]}
    - {kind: bush, colour: [96, 128, 54], height_m: [1.2, 2.4]}
  plants_per_100_m: 24
  parked: 0.15
  pole_spacing_m: 38
country:
  plants: *plants
