# The shipped stereo model, stage 2 of 4: the defence, from the plain model.
method: smoothstereo+pgd
steps: 7000
validate_every: 2500
epsilon: 2.5
attack_steps: 1
inner_iterations: 1
smooth_every: 8
smoothness: 1.0
polish: true
clean_crops: 0.25
clean_depth: 0.7
ramp: 0.04
seed: 1
exclude_drives:  # kept back for testing
  - 2011_09_26_drive_0014
  - 2011_09_26_drive_0017
  - 2011_09_26_drive_0022
  - 2011_09_26_drive_0064
  - 2011_09_26_drive_0070
  - 2011_10_03_drive
