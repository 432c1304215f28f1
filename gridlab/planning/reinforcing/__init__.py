"""The search for a good plan, on a sample of hours. Its figures only steer: whole years verify."""
