"""gridlab from Python, with neither Prefect nor Dask. `import gridlab` gives these functions."""
