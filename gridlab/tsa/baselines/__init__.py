"""What the classifier and its adversarial update are compared with."""
