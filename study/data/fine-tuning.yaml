# With the same --work as `generalisation`, only the fine-tuned models are new.
title: Fine-tune a Town01 model on Town04, or train a new one on both?
collect: {weather: [train]}
sweep:
  - composition: 10
    size: 15000
    train_towns: [Town01, [Town01, Town04]]
    seed: [0, 1, 2, 3, 4]
  - composition: 10
    size: 15000
    train_towns: Town04
    start_from: {train_towns: Town01}
    seed: [0, 1, 2, 3, 4]
evaluate: {towns: [Town02, Town06], weather: [train, new], drills: 400}

comparisons:
  - name: Fine-tuning on Town04 beats a new model of both towns
    better: {train_towns: Town04, start_from: {train_towns: Town01}}
    than: {train_towns: [[Town01, Town04]], start_from: new}
