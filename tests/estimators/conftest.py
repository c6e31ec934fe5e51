import pytest

from polars_catenc.synthetic import orders


@pytest.fixture(scope="package")
def shop():
    """X with two text columns and a number, and a binary y."""
    frame = orders(300, {"city": 8, "shop": 40})
    return frame.select("city", "shop", "price"), frame["returned"].to_numpy()
