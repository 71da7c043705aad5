title: The quickstart network on three seeds
collect: {towns: [Town01], weather: [ClearNoon]}
sweep: {composition: 10, size: 8000, seed: [0, 1, 2]}
evaluate:
  - {name: routes, towns: [Town02], weather: [ClearNoon]}
  - {name: drills, towns: [Town02], weather: [ClearNoon], drills: 400}
metric: lane_score
