"""The best bandwidths: predicted, searched for in the actual error, and followed as the sample grows."""
