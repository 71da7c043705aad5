title: "Quickstart: from Town01 to the unseen Town02"
collect: {towns: [Town01], weather: [ClearNoon]}
sweep: {composition: 10, size: 8000}
evaluate:
  - {towns: [Town02], weather: [ClearNoon], baseline: true}
  - {name: drills, towns: [Town02], weather: [ClearNoon], drills: 140, baseline: true}
metric: lane_score
