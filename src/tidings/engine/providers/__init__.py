"""The providers' status, the operator's pause, and checks of their credentials."""
