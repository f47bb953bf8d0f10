"""One camera frame in; lane affordances with proven bounds and a verdict out."""
