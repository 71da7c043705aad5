title: Which mix of maneuvers, and how much of it?
collect: {towns: [Town01], weather: [train]}
sweep:
  composition: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
  size: [2000, 5000, 8000, 10000, 15000]
  seed: [0, 1, 2, 3, 4]
evaluate: {towns: [Town01, Town02], weather: [train, new], drills: 400}
