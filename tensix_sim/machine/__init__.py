"""The hardware's state and rules, untimed."""
