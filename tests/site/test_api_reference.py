"""`::: package.module`, as mkdocstrings renders it."""

import zlib

import pytest

from helpers.runners import PYTEST
from helpers.sites import build_site
from sitegen.site.raw_html import extract_text

MODULE = '''"""The cart."""
raise SystemExit("This module must not be imported.")
API_TOKEN = "q8Zr2mKx7Lp0vTn4"
"""The default token."""

class Cart:
    """Holds items. See [`total`][shop.cart.total]."""
    def __init__(self, owner: str, *, password: str = None):
        """Create it."""
    def _hide(self):
        """Private."""

def total(cart: Cart, /, rate: float = 1.0, **options) -> int:
    """{}"""
'''
DOCSTRINGS = {
    "google": "Add it up.\n\n    Args:\n        cart: What is bought.\n\n    Returns:\n        The sum.\n    ",
    "numpy": "Add it up.\n\n    Parameters\n    ----------\n    cart\n        What is bought.\n\n"
    "    Returns\n    -------\n    int\n        The sum.\n    ",
    "sphinx": "Add it up.\n\n    :param cart: What is bought.\n    :returns: The sum.\n    ",
}


def write_package(workspace, style="google"):
    workspace.write("src/shop/__init__.py", 'from shop.cart import Cart\n__all__ = ["Cart"]\n')
    workspace.write("src/shop/cart.py", MODULE.format(DOCSTRINGS[style]))


@pytest.mark.parametrize("style", DOCSTRINGS)
def test_a_module_is_documented_without_importing_it(workspace, style):
    write_package(workspace, style)
    pages = {"api.md": "# API\n\n::: shop.cart\n", "guide.md": "Use [the cart][shop.Cart] and [shop.cart.total][]."}
    files = build_site(workspace, pages=pages, config=f'[api]\noptions = {{ docstring_style = "{style}" }}')
    text = extract_text(files["api.html"]).replace(" ", "")
    assert "deftotal(cart:Cart,/,rate:float=1.0,**options)->int" in text and "password:str" in text
    assert "cart(Cart):Whatisbought." in text and "Thesum." in text
    assert "shop.cart.Cart.__init__" in files["api.html"] and "shop.cart.Cart._hide" not in files["api.html"]
    assert "[the cart](api.md#shop.cart.Cart) and [shop.cart.total](api.md#shop.cart.total)" in files["guide.md"]
    assert "What is bought." in files["data/prose.js"] and "{#" not in files["api.md"]
    assert not any("q8Zr2mKx7Lp0vTn4" in content for content in files.values())
    inventory = zlib.decompress((workspace / "_site/objects.inv").read_bytes().split(b"\n", 4)[4]).decode()
    assert "shop.cart.total py:function 1 api.html#$ -" in inventory
    assert "shop.Cart py:class 2 api.html#shop.cart.Cart -" in inventory


def test_options_select_members_and_an_inventory_resolves_other_sites(workspace):
    write_package(workspace)
    workspace.write("python.inv", b"#\n#\n#\n#\n" + zlib.compress(b"int py:class 1 library/functions.html#$ -\n"))
    page = "An [int][].\n\n::: shop.cart\n    options:\n      members: [Cart]\n      merge_init_into_class: true\n"
    config = '[api]\ninventories = { "https://python.test/3" = "python.inv" }'
    workspace.write("docs/other.md", "::: shop.cart.total\n")
    html = build_site(workspace, pages={"api.md": page}, config=config)["api.html"]
    assert "https://python.test/3/library/functions.html#int" in html
    assert "Create it." in html and "Add it up." not in html and "Cart.__init__" not in html


@pytest.mark.parametrize(
    ("block", "expected_warning"),
    [
        ("::: shop.malformed", 'the line "no colon" of a docstring is malformed'),
        ("::: shop.missing", "the source of shop.missing is not found"),
        ("::: shop.cart\n    options:\n      heading_level: high", "the options of shop.cart are not valid"),
        ("::: shop.cart\n    options: [", "the options of shop.cart are not valid"),
    ],
)
def test_a_block_that_cannot_be_rendered_fails_strict(workspace, block, expected_warning):
    write_package(workspace)
    workspace.write("src/shop/malformed.py", 'def a(b):\n    """A.\n\n    Args:\n        no colon\n    """\n')
    workspace.write("sitegen.toml", "[api]")
    workspace.write("docs/api.md", f"# API\n\n{block}\n")
    assert f"api.md:3: {expected_warning}" in workspace.run("build", "--strict", code=3).stderr


def test_a_function_lists_the_scenarios_that_execute_it(workspace):
    workspace.write("cart.py", 'def total():\n    """Sum."""\n    return 1\ndef tax():\n    """Tax."""\n    return 2\n')
    tests = "import cart\ndef test_total():\n    assert cart.total() == 2\ndef test_tax():\n    assert cart.tax()\n"
    workspace.write("test_cart.py", tests)
    workspace.run("run", "--covers", "--", *PYTEST, code=1)
    config = 'source = ".executable-stories/raw-run.json"\n[api]'
    files = build_site(workspace, pages={"api.md": "::: cart\n"}, config=config)
    tax_text, total_text = files["api.md"].split("## `total`")
    assert "Executed by 1 scenario: test_tax (passed)." in tax_text and "test_total (failed)" in total_text
    assert "1 of 1 failed" in files["api.html"]
