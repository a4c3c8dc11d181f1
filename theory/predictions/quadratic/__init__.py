"""The constants of Theorems 2 and 3, for the scaled centroid and QDA."""
