title: A network from Town01 at ClearNoon, in other towns and weathers
collect: {towns: [Town01], weather: [ClearNoon]}
sweep: {composition: 10, size: 8000}
evaluate:
  towns: [Town01, Town02, Town04, Town06]
  weather: [ClearNoon, HardRainNoon, WetSunset, ClearNight]
  route_count: 3
  route_length_m: 200
