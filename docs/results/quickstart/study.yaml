title: The quickstart network on three seeds, beside one trained on forward alone
collect: {towns: [Town01], weather: [ClearNoon]}
compositions: {forward: {forward: 100}}
sweep:
  - {composition: 10, size: 8000, seed: [0, 1, 2]}
  - {composition: forward, size: 8000}
evaluate: {towns: [Town02], weather: [ClearNoon]}
