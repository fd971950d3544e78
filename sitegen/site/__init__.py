"""The docs site: authored and generated pages, navigation, links, search data and the live server."""
