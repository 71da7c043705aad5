# The reference study's recipe (A. Mateus, Robotics Lab URJC).
crop: {top: 0.35}
draws: passes
epochs: 20
batch_size: 64
loss: squared
learning_rate: 0.0001
