"""The HTTP server: it parses requests, calls `Tidings` and writes the answers."""
