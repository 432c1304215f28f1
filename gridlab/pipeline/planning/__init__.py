"""The workflows that lead to a decision: compare, headroom and reinforce."""
