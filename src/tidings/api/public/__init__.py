"""Routes that take no API key, because vendors and recipients call them. Each checks a signature or token."""
