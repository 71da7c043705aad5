title: Do more towns and more weather carry over to unseen ones?
collect: {}
sweep:
  - composition: 10
    size: 15000
    train_towns: Town01
    train_weather: [ClearNoon, train]
    seed: [0, 1, 2, 3, 4]
  - composition: 10
    size: 15000
    train_towns: [[Town01, Town04]]
    train_weather: train
    seed: [0, 1, 2, 3, 4]
evaluate: {towns: [Town02, Town06], weather: [train, new], drills: 400}

comparisons:
  - name: Mixed weather helps in weather never seen
    where: {weather: new}
    better: {train_weather: train}
    than: {train_weather: ClearNoon}

  - name: A second town helps in towns never seen
    better: {train_towns: [[Town01, Town04]]}
    than: {train_towns: Town01}
