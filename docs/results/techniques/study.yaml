title: What augmentation and a DAgger round change in closed loop
collect: {towns: [Town01], weather: [ClearNoon]}
recipes:
  unaugmented:
    augment: {shadow: 0, tint: 0, glare: 0, brightness: [1, 1], contrast: [1, 1], saturation: [1, 1],
              gamma: [1, 1], hue_deg: 0, colour_cast: 0, blur: 0, noise: 0}
sweep:
  - {composition: 10, size: 8000, recipe: [default, unaugmented], seed: [0, 1, 2]}
  - {composition: 10, size: 8000, dagger_rounds: 1, seed: [0, 1, 2]}
evaluate: {towns: [Town02], weather: [ClearNoon, WetSunset], route_count: 4, route_length_m: 200}

comparisons:
  - name: Augmentation helps in the weather that was recorded
    where: {weather: ClearNoon}
    better: {recipe: default}
    than: {recipe: unaugmented}
  - name: Augmentation helps in new weather
    where: {weather: WetSunset}
    better: {recipe: default}
    than: {recipe: unaugmented}
  - name: A DAgger round helps
    better: {dagger_rounds: 1}
    than: {dagger_rounds: 0}
