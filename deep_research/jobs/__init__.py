"""Runs the background work on Huey: the queue, what runs next, recovery and starting a worker."""
