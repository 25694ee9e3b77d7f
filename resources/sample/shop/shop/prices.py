"""Prices in cents, and discounts in percent."""

PRICES = {"tea": 450, "mug": 1200, "kettle": 3900}
DISCOUNTS = {"WELCOME": 10, "STAFF": 25}
