"""Claims on Lemma 1 and on the terms in powers of 1/(mh)."""
