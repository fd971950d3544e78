"""Helpers that keep the stories short."""

import pytest
from shop.basket import Basket, Refused
from shop.money import pounds

from pytest_sitegen import story

CARD = "4242 4242 4242 4242"


def basket_of(**lines):
    return Basket(dict(lines))


def refusal(action):
    with pytest.raises(Refused) as refused:
        action()
    return str(refused.value)


def show_basket(basket):
    story.state({"lines": dict(basket.lines), "subtotal": pounds(basket.subtotal)}, label="Basket")
