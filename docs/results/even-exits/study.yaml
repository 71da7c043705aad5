title: The balance of turns, with no exit preferred
collect: {towns: [Town01], weather: [train]}
recipes:
  even: {exit_weights: {left: 1, straight: 1, right: 1}}
sweep: {composition: [3, 4], size: 15000, recipe: even, seed: [0, 1, 2]}
evaluate:
  {towns: [Town01, Town02], weather: [train, new], deal_weather: true, route_count: 8, route_length_m: 120}

comparisons:
  - name: 3. Equal left and right turns beat unequal ones
    better: {composition: 3}
    than: {composition: 4}
