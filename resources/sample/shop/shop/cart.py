"""A shopping cart."""

from shop.prices import DISCOUNTS, PRICES


class Cart:
    def __init__(self):
        self.quantities = {}

    def add(self, item, quantity=1):
        self.quantities[item] = self.quantities.get(item, 0) + quantity

    def subtotal(self):
        """The price of everything, in cents."""
        return sum(PRICES[item] for item in self.quantities)

    def is_empty(self):
        return not self.quantities

    def total(self, code=None):
        """The subtotal, less the discount for a code."""
        percent = DISCOUNTS[code] if code else 0
        return self.subtotal() * (100 - percent) // 100
