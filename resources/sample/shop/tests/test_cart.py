import unittest

from shop.cart import Cart


def cart_with(item, quantity=1):
    cart = Cart()
    cart.add(item, quantity)
    return cart


class CartTest(unittest.TestCase):
    def test_a_new_cart_is_empty(self):
        self.assertTrue(Cart().is_empty())

    def test_a_code_takes_off_its_percentage(self):
        self.assertEqual(cart_with("mug").total("STAFF"), 900)

    def test_three_teas_cost_three_times_one(self):
        self.assertEqual(cart_with("tea", 3).total(), 1350)

    def test_a_mistyped_code_is_ignored_or_explained(self):
        try:
            self.assertEqual(cart_with("mug").total("WELCOM"), 1200)
        except ValueError as error:
            self.assertIn("WELCOM", str(error))
