# The shipped stereo model, stage 4 of 4: the pattern detector, for the defended model.
method: monitor
steps: 4000
validate_every: 4000
pairs: 1
singles: 3
learning_rate: 0.02
weight_decay: 0.001
rendered_share: 0.25  # sharp foliage is what looks most like an attack
seed: 2
exclude_drives:  # kept back for testing
  - 2011_09_26_drive_0014
  - 2011_09_26_drive_0017
  - 2011_09_26_drive_0022
  - 2011_09_26_drive_0064
  - 2011_09_26_drive_0070
  - 2011_10_03_drive
