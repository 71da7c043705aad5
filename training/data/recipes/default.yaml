# A short, hot schedule, with enough variety in the pictures for unseen towns and weather.
crop: {top: 0.35}
side_cameras: auto
decision_share: 0.35

augment:
  shadow: 0.5
  tint: 0.4
  tilt_deg: 90
  glare: 0.25
  brightness: [0.5, 1.35]
  contrast: [0.6, 1.4]
  saturation: [0, 1.5]
  gamma: [0.7, 1.4]
  hue_deg: 60
  colour_cast: 0.15
  blur: 0.2
  noise: 6

steps: 500
epochs: 5
batch_size: 64
loss: huber
huber_delta: 0.1
learning_rate: 0.003
schedule: cosine
warm_up: 0.03
batch_norm_momentum: 0.9
zero_last_layer: true
edge_gain: 8

# The small networks have no batch normalisation to steady them, and their steps are cheap.
networks:
  nvidia-64: {steps: 2000, learning_rate: 0.001}
  comma: {steps: 2000, learning_rate: 0.001, dropout_scale: 0.25}
