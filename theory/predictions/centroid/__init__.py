"""The constants and the expansion of Theorem 1, for the centroid classifier."""
