"""What keeps a host running: syncing, status, moving hubs, recovery and the due jobs."""
