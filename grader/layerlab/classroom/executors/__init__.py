"""Where a class's jobs run: in this process, in several, or on a Dask cluster."""
