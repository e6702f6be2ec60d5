"""Running work on the event loop: group commit, background tasks and jobs, time slices."""
