"""Trains arms over seeds, on this machine or a Dask cluster, and reports which differences the seeds support."""
