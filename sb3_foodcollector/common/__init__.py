"""What the algorithms share. Nothing here knows about Food Collector."""
