"""The study of the adaptive transient stability paper, and the default model on its tests."""
