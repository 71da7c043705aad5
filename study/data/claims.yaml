title: The reference study's five claims
collect: {towns: [Town01], weather: [train]}
recipes:
  # The reference study does not say how it labelled its drunk frames. This is the other reading.
  applied: {label: applied}
sweep:
  - composition: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
    size: 15000
    seed: [0, 1, 2, 3, 4]
  - composition: [4, 10]
    size: [2000, 5000, 8000, 10000, 15000]
    seed: [0, 1, 2, 3, 4]
  - composition: [8, 9, 10]
    size: 15000
    recipe: applied
    seed: [0, 1, 2, 3, 4]
evaluate: {towns: [Town01, Town02], weather: [train, new], drills: 400}

comparisons:
  - name: 1. Mix 10 at 15,000 frames drives best
    where: {recipe: default}
    best: {composition: 10, size: 15000}

  - name: 2. Hard and medium Drunk-DAgger frames hurt
    all:
      - {where: {recipe: default}, better: {composition: 10}, than: {composition: 8}}
      - {where: {recipe: default}, better: {composition: 10}, than: {composition: 9}}

  - name: 2b. They hurt when frames are labelled with the steering that was applied
    all:
      - {where: {recipe: applied}, better: {composition: 10}, than: {composition: 8}}
      - {where: {recipe: applied}, better: {composition: 10}, than: {composition: 9}}

  - name: 3. Equal left and right turns beat unequal ones
    better: {composition: 3}
    than: {composition: 4}

  - name: 4. More frames help, most of all in the unseen town
    all:
      - {better: {size: 15000}, than: {size: 2000}}
      - {better: {size: 15000}, than: {size: 2000}, more_in: {town: Town02}, than_in: {town: Town01}}

  - name: 5. An unbalanced mix dips at 5,000 frames and recovers at 8,000; mix 10 does not
    all:
      - {where: {composition: 4}, better: {size: 2000}, than: {size: 5000}}
      - {where: {composition: 4}, better: {size: 8000}, than: {size: 5000}}
      # No dip: it loses less than 2 points from 2,000 to 5,000 frames.
      - {where: {composition: 10}, better: {size: 5000}, than: {size: 2000}, by: -2}
