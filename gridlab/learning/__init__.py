"""What a classifier learns from: a study's simulated faults, and the part that each plays."""
