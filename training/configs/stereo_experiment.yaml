# The short runs that `experiment stereo` compares. `steps` is SmoothStereo's.
steps: 120
learning_rate: 0.001
smoothness: 0.1
ramp: 0.2
rendered_frames: 0
exclude_drives:  # kept back for testing
  - 2011_09_26_drive_0014
  - 2011_09_26_drive_0017
  - 2011_09_26_drive_0022
  - 2011_09_26_drive_0064
  - 2011_09_26_drive_0070
  - 2011_10_03_drive
