"""The definition of a claim, and the evaluation of the paper's claims."""
