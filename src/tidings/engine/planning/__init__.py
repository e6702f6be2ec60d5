"""Plans which deliveries a recipient gets, and predicts what becomes of them."""
