import polars as pl
import pytest

import polars_catenc as catenc


@pytest.fixture(autouse=True)
def _names_for_docstrings(doctest_namespace):
    doctest_namespace.update(pl=pl, catenc=catenc)
