"""The lane network: its data, the losses of provably robust direct perception, attacks and export."""
