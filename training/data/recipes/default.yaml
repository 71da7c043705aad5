# A short, hot schedule, with enough variety in the pictures for unseen towns and weather.
crop: {top: 0.35}
side_cameras: auto
decision_share: 0.35
# A network with no command cannot know which way a route turns. Shown every way equally, it
# hesitates and hits the kerb between them, so it is taught to prefer the exit on the right.
# These weigh frames within a maneuver, and leave the mix alone.
exit_weights: {left: 0.05, straight: 0.5, right: 2}

augment:
  shadow: 0.3
  tint: 0.2
  tilt_deg: 90
  glare: 0.25
  puddles: 0.35
  clutter: 0.4
  brightness: [0.7, 1.5]
  contrast: [0.75, 1.4]
  saturation: [0.3, 1.5]
  gamma: [0.6, 1.2]
  hue_deg: 30
  colour_cast: 0.15
  blur: 0.1
  noise: 4

# Two passes draw every frame, however little it weighs.
steps: {at_least: 1000, passes: 2}
epochs: 5
batch_size: 32
loss: huber
# At a T the labels go both ways. A loss that is nearly absolute picks one, where a squared one
# takes their mean and drives into the wall.
huber_delta: 0.02
learning_rate: 0.001
schedule: cosine
warm_up: 0.03
batch_norm_momentum: 0.9

# A network that is not named here, such as a user's own, is trained as it was built.
networks:
  pilotnet:
    <<: &short_start {dropout_scale: 0, zero_last_layer: true, edge_gain: 8}
    even_light: true
    optimiser: muon
    learning_rate: 0.008
    steps: {at_least: 1600}
    freeze_batch_norm_last: 0.8
    last_relu_shift: 1.5
    # Harsher light for real pictures, and milder hues, since yellow is all that shows a centre line
    # on a pale road.
    augment:
      shadow: 0.6
      tint: 0.3
      contrast: [0.6, 1.4]
      saturation: [0.7, 1.8]
      hue_deg: 15
      blur: 0.2
      noise: 6
  pilotnet-command:
    <<: *short_start
    learning_rate: 0.003
    steps: {at_least: 2000}
  pilotnet-drive:
    <<: *short_start
    # Traffic lights hang above the road, and their colours must stay apart.
    crop: {top: 0}
    decision_share: 0
    optimiser: muon
    learning_rate: 0.004
    steps: {at_least: 4000}
    freeze_batch_norm_last: 0.6
    last_relu_shift: 1.5
    # A stopped car is nearly always right to stay stopped, so a network that can trust its
    # speedometer learns that, and not the light. Made-up boxes would teach it to ignore cars.
    augment: {other_speed: 0.7, clutter: 0, hue_deg: 12, saturation: [0.6, 1.5], early_command: 0.3}
  # The small networks have no batch normalisation to steady them, and their steps are cheap.
  nvidia-64:
    <<: *short_start
    crop: {top: 0.42}
    augment: {viewpoint: 0.4}
    steps: {at_least: 2000}
    batch_size: 64
  # Its three convolutions leave it apt to steer by the roadside, so it is shown little of that.
  comma:
    <<: *short_start
    crop: {top: 0.48}
    augment: {viewpoint: 0.7, tint: 0.6, shadow: 0.7}
    steps: {at_least: 7000}
    batch_size: 64
