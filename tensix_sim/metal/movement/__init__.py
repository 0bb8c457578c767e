"""The reader's and writer's calls: NoC addresses, transfers, barriers and semaphores."""
