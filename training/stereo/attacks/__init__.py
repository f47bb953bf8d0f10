"""Attacks on the stereo pipeline. Gradients come from the torch network, and every figure from the model file."""
