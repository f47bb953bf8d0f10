from .entry_points import command

command()
