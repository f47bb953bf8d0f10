"""The stereo detector: its network, data, losses and export."""
