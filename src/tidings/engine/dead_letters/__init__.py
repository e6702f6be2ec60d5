"""Lists and replays the deliveries that failed through no fault of their address."""
