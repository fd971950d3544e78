from shop import catalog, pages

from pytest_sitegen import story

story.feature(
    "Browsing",
    kind="ability",
    narrative="A visitor should reach the right tea in **one search**, however they type its name.",
    tags=["storefront"],
)
COVERS = ["shop/catalog.py"]


def names(found):
    return [product.name for product in found]


def test_shelf(show):
    story.init(
        "A visitor sees the whole shelf, cheapest first",
        tags=["smoke", "state:shelf", "viewport:desktop", "journey:first-order:1"],
        ticket="SHOP-1",
        covers=[*COVERS, "shop/pages.py"],
    )
    story.given("a visitor who has just arrived")
    story.when("they open the shop")
    found = catalog.search()
    show(pages.shelf(found), "shelf", "The shelf, with five products")
    story.then("five products are shown")
    assert len(found) == 5
    story.then("the cheapest comes first")
    assert found[0].name == "Yerba Maté"


def test_shelf_on_a_phone(show):
    story.init(
        "The shelf fits a phone", tags=["state:shelf", "viewport:phone"], ticket="SHOP-1", covers=["shop/pages.py"]
    )
    story.given("a visitor on a phone")
    story.when("they open the shop")
    html = pages.shelf(catalog.search())
    show(html, "shelf-phone", "The shelf in two columns", "phone")
    story.then("every product is there")
    assert html.count("class=tin") == 5


def test_part_of_a_name():
    story.init("Part of a name is enough", tags=["search"], ticket="SHOP-2", covers=COVERS)
    story.when('a visitor searches for "jas"')
    story.then("they find Jasmine Pearls")
    assert names(catalog.search("jas")) == ["Jasmine Pearls"]


def test_any_order():
    story.init("Words match in any order and any case", tags=["search"], ticket="SHOP-2", covers=COVERS)
    story.when('a visitor searches for "TEAPOT iron"')
    story.then("they find the teapot")
    assert names(catalog.search("TEAPOT iron")) == ["Cast Iron Teapot"]


def test_accents(show):
    story.init("A name is found without its accents", tags=["search"], ticket="SHOP-7", covers=COVERS)
    story.given("a visitor whose keyboard has no accents")
    story.when('they search for "mate"')
    found = catalog.search("mate")
    with story.then("they find Yerba Maté"):
        show(pages.shelf(found), "no-results", "What the visitor saw: an empty shelf")
        assert names(found) == ["Yerba Maté"]


def test_kind():
    story.init("The shelf can be narrowed to one kind", covers=COVERS)
    story.when("a visitor chooses green tea")
    found = catalog.search(kind="green")
    story.table("On the shelf", ["Tea", "Weight"], [[one.name, f"{one.grams} g"] for one in found])
    story.then("only the two green teas are left")
    assert names(found) == ["Sencha", "Jasmine Pearls"]


def test_nothing_found(show):
    story.init(
        "A search that finds nothing offers a way on",
        tags=["search", "state:no-results"],
        ticket="SHOP-2",
        covers=[*COVERS, "shop/pages.py"],
    )
    story.when('a visitor searches for "espresso"')
    html = pages.shelf(catalog.search("espresso"))
    show(html, "no-results", "An empty shelf with a hint")
    story.then("they are told to try a shorter word")
    assert "Try a shorter word" in html


def test_suggestions():
    story.planned("A misspelt name gets a suggestion", tags=["search"], ticket="SHOP-19")
    story.when('a visitor searches for "sensha"')
    story.then("they are asked if they meant Sencha")


def test_add_from_product_page(run_in_browser):
    def drive_page(page):
        from playwright.sync_api import expect

        page.route("**/product.js", lambda route: route.fulfill(body=pages.PRODUCT_SCRIPT))
        page.route("**/sencha", lambda route: route.fulfill(body=pages.product_page("SEN"), content_type="text/html"))
        page.goto("https://shop.example.org/sencha")
        page.get_by_role("button", name="Add to basket").click()
        expect(page.get_by_role("status")).to_have_text("Added, for 890p", timeout=1000)

    story.init("A visitor adds a tea from its own page", tags=["severity:critical"], covers=["shop/pages.py"])
    story.given("the page of Sencha")
    story.when("they press “Add to basket”")
    story.then("the page confirms it, with the price")
    run_in_browser("product-page", drive_page)
