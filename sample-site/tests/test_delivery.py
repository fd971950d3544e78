import pytest
from shop import delivery
from shop.money import pounds
from telling import basket_of, refusal

from pytest_sitegen import story

story.feature(
    "Delivery", narrative="One flat rate for each zone, so that nobody is surprised at the last step.", tags=["pricing"]
)
COVERS = ["shop/delivery.py"]


@pytest.mark.parametrize(
    ("title", "held", "lines", "place", "price", "ticket"),
    [
        ("A small order pays the standard rate", "one tin", {"ASM": 1}, "GB", "£3.95", "SHOP-13"),
        ("Delivery is free from forty pounds", "a teapot", {"POT": 1}, "GB", "£0.00", "SHOP-13"),
        ("A heavy parcel costs three pounds more", "2.5 kg of maté", {"MAT": 5}, "GB", "£6.95", "SHOP-13"),
        ("Europe has one rate", "one tin", {"ASM": 1}, "FR", "£9.50", "SHOP-14"),
        ("Free delivery does not apply abroad", "a teapot", {"POT": 1}, "DE", "£9.50", "SHOP-14"),
        ("Ireland has its own rate", "one tin", {"ASM": 1}, "IE", "£6.50", "SHOP-15"),
        ("A heavy parcel to Ireland costs more", "2.5 kg of maté", {"MAT": 5}, "IE", "£9.50", "SHOP-15"),
    ],
    ids=["standard", "free", "heavy", "europe", "not-free-abroad", "ireland", "heavy-ireland"],
)
def test_rate(title, held, lines, place, price, ticket):
    story.init(title, ticket=ticket, covers=COVERS)
    story.given(f"a basket with {held}")
    country = {"GB": "Britain", "FR": "France", "DE": "Germany", "IE": "Ireland"}[place]
    story.when(f"it is sent to {country}")
    cost = delivery.cost(basket_of(**lines), place)
    story.then(f"delivery costs {price}")
    assert pounds(cost) == price


def test_elsewhere():
    story.init("A country that we do not serve is refused", tags=["limits"], ticket="SHOP-14", covers=COVERS)
    story.link("Country codes", "https://www.iso.org/iso-3166-country-codes.html")
    story.when("a basket is sent to Japan")
    story.then("the customer is told before paying")
    assert refusal(lambda: delivery.cost(basket_of(ASM=1), "JP")) == "We do not deliver there yet."


def test_collection():
    story.init("An order can be collected from the shop", ticket="SHOP-21", covers=COVERS)
    story.given("a customer who lives nearby")
    pytest.skip("The counter is closed for building work.")
