# Behavioural cloning as it was done on Udacity's track, which has no lanes.
# In a town a mirrored frame shows driving on the left: set mirror to 0 to leave it out.
crop: {top: 0.22, bottom: 0.15}
side_cameras: line
draws: random
drop_near_zero: 0.5
near_zero_deg: 2.5

augment:
  mirror: 0.5
  brightness: [0.25, 1.25]
  shadow: 0.5

epochs: 10
draws_per_epoch: 20000
batch_size: 64
loss: squared
learning_rate: 0.0001
