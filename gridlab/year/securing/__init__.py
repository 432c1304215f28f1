"""The actions that an operator takes to meet the operating criteria."""
