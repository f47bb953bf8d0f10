# The shipped stereo model, stage 3 of 4: mostly clean crops, to win back clean accuracy.
method: smoothstereo+pgd
steps: 900
learning_rate: 0.0007
epsilon: 2.0
attack_steps: 1
inner_iterations: 1
smooth_every: 16
smoothness: 1.0
polish: true
clean_crops: 0.65
clean_depth: 0.7
ramp: 0.001
seed: 5
exclude_drives:  # kept back for testing
  - 2011_09_26_drive_0014
  - 2011_09_26_drive_0017
  - 2011_09_26_drive_0022
  - 2011_09_26_drive_0064
  - 2011_09_26_drive_0070
  - 2011_10_03_drive
