"""What `memsteward up` runs: the sync, the jobs, the gateway, the console and the metrics."""
