# The shipped lane model. `shapes` is a folder with TuSimple's three training label files.
method: certified
steps: 18500
validate_every: 6500
shapes: tusimple_labels
licence: Apache-2.0, trained on TuSimple's lane data set
workers: 1
