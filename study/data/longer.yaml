# With the same --work as `claims`, the cells of the `default` recipe are not trained again.
title: Do the verdicts hold at three times the steps?
collect: {towns: [Town01], weather: [train]}
recipes:
  longer: {steps_times: 3}
sweep:
  composition: [3, 4, 8, 10]
  size: 15000
  recipe: [default, longer]
  seed: [0, 1, 2, 3, 4]
evaluate: {towns: [Town01, Town02], weather: [train, new], drills: 400}

comparisons:
  - name: 1. Mix 10 drives best of these, at three times the steps
    where: {recipe: longer}
    best: {composition: 10}

  - name: 2. Hard Drunk-DAgger frames hurt, at three times the steps
    where: {recipe: longer}
    better: {composition: 10}
    than: {composition: 8}

  - name: 3. Equal left and right turns beat unequal ones, at three times the steps
    where: {recipe: longer}
    better: {composition: 3}
    than: {composition: 4}

  - name: Three times the steps help
    better: {recipe: longer}
    than: {recipe: default}
