"""Tables 1 and 2 of Sun et al., ICCAD 2020: Stereo R-CNN on KITTI's validation split."""

_FGSM, _PGD = "FGSM, epsilon", "2-step PGD, epsilon"
# Easy, moderate and hard, for 2D, AOS, 3D and BEV in turn.
_FIGURES = {
    ("plain", "clean"): "99.28 91.09 78.62 98.42 89.43 76.94 54.10 34.44 28.15 68.24 46.84 39.34",
    ("plain", f"{_FGSM} 0.7"): "88.29 76.45 62.39 87.54 74.11 60.36 40.52 32.94 27.56 15.52 12.19 10.05",
    ("plain", f"{_FGSM} 2"): "76.82 60.49 49.67 74.73 57.84 47.35 26.21 21.35 16.81 13.64 7.7 6.14",
    ("plain", f"{_PGD} 0.7"): "69.55 58.94 48.04 66.72 56.04 45.59 22.52 18.88 15.32 7.02 5.53 4.29",
    ("plain", f"{_PGD} 2"): "53.01 43.11 34.21 51.48 40.23 31.80 9.60 7.61 6.23 3.82 2.22 1.95",
    ("fgsm", f"{_FGSM} 0.7"): "87.58 81.54 71.53 87.25 80.11 62.42 41.95 30.62 28.89 21.57 19.62 16.56",
    ("fgsm", f"{_FGSM} 2"): "84.73 70.82 57.90 84.13 69.19 55.61 40.15 30.57 24.42 16.21 13.03 10.54",
    ("pgd", f"{_PGD} 0.7"): "73.37 61.82 56.66 73.04 60.46 50.04 27.47 20.08 18.74 13.77 7.10 9.30",
    ("pgd", f"{_PGD} 2"): "54.46 49.11 40.44 53.37 46.23 38.07 14.39 10.38 9.32 5.84 4.65 3.29",
    ("smoothstereo", f"{_FGSM} 0.7"): "88.38 82.74 73.94 88.89 81.87 63.63 45.51 31.01 26.61 24.50 20.88 18.26",
    ("smoothstereo", f"{_FGSM} 2"): "85.95 72.64 61.22 81.65 74.83 60.00 41.43 31.63 23.79 18.25 14.76 12.53",
    ("smoothstereo", f"{_PGD} 0.7"): "75.67 61.58 59.73 73.43 62.27 52.82 24.88 20.90 16.99 12.44 11.73 9.46",
    ("smoothstereo", f"{_PGD} 2"): "55.29 49.38 41.92 53.47 47.27 40.60 18.11 12.42 9.43 6.82 4.52 3.94",
}
COLUMNS = [(metric, level) for metric in ("2d", "aos", "3d", "bev") for level in ("easy", "moderate", "hard")]


def paper_figures(method: str, row: str) -> list[str]:
    """In the order of `COLUMNS`; empty where the paper has no such row."""
    return _FIGURES.get((method, row), "").split()
