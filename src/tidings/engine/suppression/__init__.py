"""The suppression list: addresses that bounced, said STOP or were blocked by an operator."""
