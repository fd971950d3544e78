"""The storefront, as HTML."""

from html import escape

from shop.basket import Basket
from shop.catalog import PRODUCTS, Product
from shop.checkout import Order
from shop.money import pounds

STYLE = """
body{margin:0;background:#faf7f0;color:#27301f;font:15px/1.5 Inter,system-ui,sans-serif}
header{padding:14px 24px;background:#27402d;color:#faf7f0;font:600 19px Georgia,serif}
main{padding:8px 24px 24px}h1{font:600 24px Georgia,serif}
ul{display:grid;grid-template-columns:repeat(auto-fill,minmax(120px,1fr));gap:16px;padding:0;list-style:none}
table{width:100%;border-collapse:collapse}td{padding:8px 0;border-bottom:1px solid #ded8c8}td+td{text-align:right}
.tin{height:72px;margin-bottom:6px;border-radius:8px}
.pay{display:inline-block;margin-top:16px;padding:8px 20px;border-radius:6px;background:#27402d;color:#fff}
.problem{padding:10px 14px;border-radius:6px;background:#fbe4df;color:#8a1f11}
"""


def _page(title: str, body: str) -> str:
    head = f"<!doctype html><meta charset=utf-8><title>{title}</title><style>{STYLE}</style>"
    return f"{head}<header>Leaf &amp; Kettle</header><main><h1>{title}</h1>{body}</main>"


def _table(lines: dict[str, int], label: str, total: int) -> str:
    rows = (
        f"<tr><td>{number} × {PRODUCTS[sku].name}<td>{pounds(PRODUCTS[sku].pence * number)}"
        for sku, number in lines.items()
    )
    return f"<table>{''.join(rows)}<tr><td><b>{label}</b><td><b>{pounds(total)}</b></table>"


def shelf(products: list[Product]) -> str:
    items = (
        f'<li><div class=tin style="background:{one.colour}"></div><b>{one.name}</b><br>{pounds(one.pence)}'
        for one in products
    )
    return _page("Our teas", f"<ul>{''.join(items)}</ul>" if products else "<p>Nothing matches. Try a shorter word.")


def basket_page(basket: Basket, problem: str = "") -> str:
    if not basket.lines:
        return _page("Your basket", "<p>Your basket is empty. The kettle is waiting.")
    notice = f"<p class=problem>{escape(problem)}" if problem else ""
    return _page(
        "Your basket", f"{notice}{_table(basket.lines, 'Subtotal', basket.subtotal)}<span class=pay>Pay</span>"
    )


# FAULT: the page's price list has no entry for this tea, so its button throws an error.
PRODUCT_SCRIPT = """const pence = { ASM: 650 };
document.querySelector("button").onclick = ({ target }) => {
  const price = pence[target.dataset.sku].toFixed();
  document.querySelector("output").textContent = `Added, for ${price}p`;
};
"""


def product_page(sku: str) -> str:
    button = f"<button class=pay data-sku={sku}>Add to basket</button> <output></output>"
    tin = f'<div class=tin style="width:160px;background:{PRODUCTS[sku].colour}"></div>'
    return _page(PRODUCTS[sku].name, f"{tin}{pounds(PRODUCTS[sku].pence)}<br>{button}<script src=/product.js></script>")


def receipt(order: Order) -> str:
    return _page(
        "Thank you", f"<p>Order {order.number} is on its way.{_table(order.lines, 'Paid, with delivery', order.total)}"
    )
