import pytest
from shop.discounts import apply_code, discount
from shop.money import pounds
from telling import basket_of, refusal

from pytest_sitegen import story

story.feature(
    "Discount codes",
    kind="business-need",
    narrative="Codes bring first orders. They must be **easy to type** and must never cost a customer a penny.",
    tags=["pricing"],
)
COVERS = ["shop/discounts.py"]


def saving(basket, code):
    story.when(f"the customer enters {code.strip()}")
    apply_code(basket, code)
    return pounds(discount(basket))


def test_percent():
    story.init(
        "A welcome code takes off ten per cent",
        tags=["smoke", "journey:first-order:3"],
        ticket="SHOP-10",
        covers=COVERS,
    )
    story.given("a basket worth £21.90")
    saved = saving(basket_of(SEN=1, ASM=2), "WELCOME10")
    story.then("they save £2.19")
    assert saved == "£2.19"


def test_rounding():
    story.init("Half a penny rounds in the customer's favour", ticket="SHOP-12", covers=COVERS)
    story.section(
        "The rule",
        "Work out the discount exactly, then round it **up** to a whole penny.\n\n- 15% "
        "of £19.50 is £2.925\n- so the customer saves `£2.93`",
    )
    story.given("a basket worth £19.50")
    saved = saving(basket_of(ASM=3), "STEEP15")
    story.then("they save £2.93")
    assert saved == "£2.93"


def test_fixed():
    story.init("A fixed code takes off five pounds", ticket="SHOP-10", covers=COVERS)
    story.given("a basket worth £8.90")
    saved = saving(basket_of(SEN=1), "FIVER")
    story.then("they save £5.00")
    assert saved == "£5.00"


def test_typing():
    story.init("Case and stray spaces do not matter", ticket="SHOP-10", covers=COVERS)
    story.given("a basket worth £6.50")
    saved = saving(basket_of(ASM=1), " welcome10 ")
    story.then("they save £0.65")
    assert saved == "£0.65"


def test_one_code():
    story.init("A second code replaces the first", covers=COVERS)
    story.given("a basket worth £42.00 with WELCOME10 on it")
    basket = basket_of(POT=1)
    apply_code(basket, "WELCOME10")
    saved = saving(basket, "FIVER")
    story.then("they save only £5.00")
    assert saved == "£5.00"


@pytest.mark.parametrize(
    ("title", "code", "message"),
    [
        ("An expired code is refused", "SUMMER", "That code has expired."),
        ("An unknown code is refused", "TEATIME", "We do not know that code."),
        ("A code can need a least spend", "STEEP15", "Spend a little more to use that code."),
    ],
    ids=["expired", "unknown", "least-spend"],
)
def test_refused(title, code, message):
    story.init(title, tags=["limits"], ticket="SHOP-11", covers=COVERS)
    story.given("a basket worth £6.50")
    basket = basket_of(ASM=1)
    story.when(f"the customer enters {code}")
    story.then(f'they read "{message}"')
    assert refusal(lambda: apply_code(basket, code)) == message
    story.then("the price is unchanged")
    assert discount(basket) == 0
