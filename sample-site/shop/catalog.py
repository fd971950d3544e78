from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    kind: str
    pence: int
    grams: int
    colour: str


PRODUCTS = {
    product.sku: product
    for product in (
        Product("ASM", "Assam Breakfast", "black", 650, 250, "#b5651d"),
        Product("SEN", "Sencha", "green", 890, 100, "#7fa650"),
        Product("JAS", "Jasmine Pearls", "green", 1240, 100, "#c9b458"),
        Product("MAT", "Yerba Maté", "herbal", 540, 500, "#5e8c61"),
        Product("POT", "Cast Iron Teapot", "teaware", 4200, 1800, "#44484f"),
    )
}


def search(words: str = "", kind: str | None = None) -> list[Product]:
    # FAULT: accents are not folded, so "mate" does not find "Maté".
    wanted = words.lower().split()
    found = [one for one in PRODUCTS.values() if all(word in one.name.lower() for word in wanted)]
    return sorted((one for one in found if kind in (None, one.kind)), key=lambda one: one.pence)
