"""Several trials at once, on a machine's cards or a cluster's nodes."""
