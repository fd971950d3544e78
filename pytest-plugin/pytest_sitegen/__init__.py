"""Records a pytest run for sitegen, with optional Given/When/Then stories."""

from pytest_sitegen import story

__all__ = ["story"]
