"""Takes ready deliveries from the queue to their providers, and records what came of it."""
