"""Unity's Food Collector scene, in numba."""
