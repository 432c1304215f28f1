"""What each unit is to do through a year, before the network has a say."""
