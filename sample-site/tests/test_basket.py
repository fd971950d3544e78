from shop import pages
from shop.money import pounds
from telling import basket_of, refusal, show_basket

from pytest_sitegen import story

story.feature(
    "The basket",
    narrative="The basket holds what a customer means to buy, and always shows what that will cost.",
    glossary=[
        {"term": "Line", "definition": "One product, and how many of it."},
        {"term": "Subtotal", "definition": "The price of all lines, before discounts and delivery."},
    ],
)
COVERS = ["shop/basket.py"]


def test_add():
    story.init("A customer adds two teas", tags=["smoke", "journey:first-order:2"], ticket="SHOP-3", covers=COVERS)
    story.given("an empty basket")
    basket = basket_of()
    show_basket(basket)
    story.when("they add Sencha")
    basket.add("SEN")
    show_basket(basket)
    story.and_("two tins of Assam")
    basket.add("ASM", 2)
    show_basket(basket)
    story.then("the subtotal is £21.90")
    assert pounds(basket.subtotal) == "£21.90"


def test_add_again():
    story.init("Adding the same tea again raises its quantity", ticket="SHOP-3", covers=COVERS)
    story.given("a basket with one Sencha")
    basket = basket_of(SEN=1)
    story.when("the customer adds another")
    basket.add("SEN")
    story.then("there is one line, of two")
    assert basket.lines == {"SEN": 2}


def test_change():
    story.init("A quantity can be changed", ticket="SHOP-3", covers=COVERS)
    story.given("a basket with one Assam")
    basket = basket_of(ASM=1)
    story.when("the customer changes that to four")
    basket.change("ASM", 4)
    story.then("the subtotal is £26.00")
    assert pounds(basket.subtotal) == "£26.00"


def test_zero():
    story.init("A quantity of nought removes the line", covers=COVERS)
    story.given("a basket with Assam and Sencha")
    basket = basket_of(ASM=1, SEN=1)
    story.when("the customer sets Assam to nought")
    basket.change("ASM", 0)
    story.then("only Sencha is left")
    assert list(basket.lines) == ["SEN"]


def test_limit():
    story.init("No more than ten of one product", tags=["limits"], ticket="SHOP-4", covers=COVERS)
    story.note("Trade customers order by phone, at trade prices.")
    story.given("a basket with ten Sencha")
    basket = basket_of(SEN=10)
    story.when("the customer adds one more")
    story.then("they are told the limit")
    assert refusal(lambda: basket.add("SEN")) == "You can order up to 10 of each."
    story.then("the basket still has ten")
    assert basket.lines == {"SEN": 10}


def test_unknown():
    story.init("An old link cannot add what we no longer sell", tags=["limits"], covers=COVERS)
    story.when("a link adds a product that is gone")
    story.then("the customer is told so")
    assert refusal(lambda: basket_of().add("OLD")) == "We do not sell that."


def test_weight():
    story.init("The basket knows its weight", covers=COVERS)
    story.given("a teapot and a tin of Assam")
    basket = basket_of(POT=1, ASM=1)
    story.kv("Weight", f"{basket.grams} g")
    story.then("it weighs just over two kilos")
    assert basket.grams == 2050


def test_empty(show):
    story.init("An empty basket says so", tags=["state:empty-basket"], covers=["shop/pages.py"])
    story.when("a customer opens an empty basket")
    html = pages.basket_page(basket_of())
    show(html, "empty-basket", "The empty basket")
    story.then("there is no way to pay")
    assert "class=pay" not in html
