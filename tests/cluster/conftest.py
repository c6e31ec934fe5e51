import pytest

from polars_catenc import cluster


@pytest.fixture(scope="package")
def client():
    with cluster.local(workers=2) as client:
        yield client
