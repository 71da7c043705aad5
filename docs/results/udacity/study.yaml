title: The Udacity recipe in a town, with and without mirroring
collect: {towns: [Town01], weather: [ClearNoon], side_cameras: true}
recipes:
  unmirrored: {base: udacity, augment: {mirror: 0}}
sweep: {composition: 10, size: 3000, network: comma, recipe: [udacity, unmirrored]}
fit: {epochs: 10}
evaluate: {towns: [Town02], weather: [ClearNoon]}
