"""`doctor`: what is wrong with an installation or a running system, and the cure."""
