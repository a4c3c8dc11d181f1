"""The expansion in the number of points alone, and its error bound."""
