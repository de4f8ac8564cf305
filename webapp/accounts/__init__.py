"""Accounts, and logging in to them."""
