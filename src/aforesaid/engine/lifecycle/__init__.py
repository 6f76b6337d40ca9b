"""Correcting, retiring, erasing, auditing and moving what a vault holds."""
