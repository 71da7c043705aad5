# Flat suburbs: long, wide, kerbed roads past low houses, brick walls and dark conifers.
seed: 6
road: [146, 146, 148]
sidewalk: [164, 162, 156]
kerb: [178, 176, 170]
land: [124, 132, 72]
grain: 0.45
wear: 0.5
slab_m: 1.6
dash_m: 2.6
gap_m: 6.4
kerbs: true
hills_m: 4
skyline: [62, 84, 66]
skyline_deg: 2
street: &suburb
  built: 0.4
  buildings:
    - {facade: boards, colours: [[214, 214, 206], [150, 170, 186], [206, 190, 136], [156, 170, 144]], storeys: [1, 1], width_m: [11, 17], setback_m: [6, 11], roof: [104, 98, 96]}
    - {facade: brick, colours: [[170, 104, 84], [190, 170, 146]], storeys: [1, 2], width_m: [10, 15], setback_m: [6, 11], roof: [70, 62, 60]}
  fenced: 0.75
  barriers:
    - {kind: brick, colour: [158, 98, 76], height_m: 1.8}
    - {kind: brick, colour: [176, 140, 112], height_m: 1.2}
    - {kind: planks, colour: [124, 116, 106], height_m: 1.7}
  plants:
    - {kind: conifer, colour: [56, 88, 58], height_m: [12, 20]}
    - {kind: conifer, colour: [84, 104, 64], height_m: [9, 15]}
    - {kind: poplar, colour: [130, 138, 60], height_m: [9, 14]}
    - {kind: bush, colour: [110, 116, 58], height_m: [1.2, 2.6]}
  plants_per_100_m: 18
  parked: 0.2
  pole_spacing_m: 55
country: *suburb
