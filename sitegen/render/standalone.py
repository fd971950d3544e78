"""Shared parts of standalone pages: inline styles and script, and a CSP that forbids all requests."""

import hashlib
from base64 import b64encode
from pathlib import Path

from markupsafe import Markup

from sitegen.formats.options import Options
from sitegen.render.media import StoredMedia, identify_media, to_data_uri
from sitegen.render.minification import minify_page
from sitegen.render.theme import Theme
from sitegen.support.errors import SitegenError
from sitegen.support.files import read_bytes

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:; font-src data:; "
    "base-uri 'none'; form-action 'none'"
)


def read_logo(file: Path | None) -> tuple[StoredMedia, bytes] | None:
    if not file:
        return None
    stored_media = identify_media(data := read_bytes(file))
    if stored_media.kind != "image":
        raise SitegenError(f"{file} is not an image, so it cannot be the logo. Give a PNG, JPEG, WebP or SVG file.")
    return stored_media, data


def build_base_context(
    theme: Theme, options: Options, *, script: bool, styles: tuple[str, ...] = ()
) -> dict[str, object]:
    """Return the template context that base.html requires."""
    # The minifier strips the script, and the CSP hash must be of the final text.
    script_source = theme.read_asset("island.js").strip() if script else ""
    digest = b64encode(hashlib.sha256(script_source.encode()).digest()).decode()
    light_logo, dark_logo = read_logo(theme.options.logo), read_logo(theme.options.logo_dark)
    return {
        "options": options,
        "policy": Markup(_CONTENT_SECURITY_POLICY + (f"; script-src 'sha256-{digest}'" if script_source else "")),
        "css": Markup(theme.build_stylesheet(*styles)),
        "script": Markup(script_source),
        "logo": light_logo and to_data_uri(*light_logo).decode(),
        "logo_dark": dark_logo and to_data_uri(*dark_logo).decode(),
    }


def render_static_page(template: str, options: Options, *, styles: tuple[str, ...] = (), **values: object) -> str:
    """Render a page that has no script."""
    theme = Theme(options.look)
    context = build_base_context(theme, options, script=False, styles=styles)
    return minify_page(theme.render_template(template, **context, **values))
