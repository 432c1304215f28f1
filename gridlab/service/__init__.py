"""What the service decides, apart from Prefect."""
