# The shipped lane model. `shapes` is a folder with TuSimple's three training label files.
method: certified
steps: 14000
validate_every: 7000
shapes: tusimple_labels
licence: Apache-2.0, trained on TuSimple's lane data set
workers: 1
