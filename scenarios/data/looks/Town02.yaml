# A dense quarter: terraces and flats on paved ground, with rock walls and a little green.
seed: 2
road: [160, 158, 156]
sidewalk: [166, 158, 154]
kerb: [146, 144, 142]
land: [118, 124, 74]
yellow_paint: [226, 186, 64]
grain: 0.7
wear: 0.4
slab_m: 0.5
dash_m: 2.2
gap_m: 5.4
stop_lines: false
forecourt_m: 6
hills_m: 8
skyline: [92, 106, 96]
street:
  built: 0.75
  buildings:
    - {facade: plaster, colours: [[204, 160, 128], [170, 186, 190], [216, 206, 150], [188, 132, 122]], storeys: [2, 4], width_m: [7, 11], setback_m: [1, 1.5], roof: [84, 84, 92], shops: 0.4}
    - {facade: concrete, colours: [[212, 210, 208], [150, 154, 166]], storeys: [4, 8], width_m: [14, 22], setback_m: [1, 3], shops: 0.3}
    - {facade: brick, colours: [[108, 92, 88], [186, 160, 126]], storeys: [3, 5], width_m: [9, 15], setback_m: [1, 2]}
  fenced: 0.95
  barriers:
    - {kind: stone, colour: [150, 140, 126], height_m: 2.4}
    - {kind: stone, colour: [124, 122, 120], height_m: 1.1}
    - {kind: railing, colour: [112, 62, 50], height_m: 1.6}
  plants: &plants
    - {kind: broadleaf, colour: [104, 92, 52], height_m: [7, 11]}
    - {kind: broadleaf, colour: [108, 136, 66], height_m: [6, 10]}
    - {kind: palm, colour: [104, 134, 62], height_m: [5, 9]}
  plants_per_100_m: 12
  parked: 0.25
  pole_spacing_m: 30
country:
  plants: *plants
