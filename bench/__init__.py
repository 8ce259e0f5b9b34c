"""Cofactor's speed, as ratios to its peers on the same data and cores."""
