import os
from unittest.mock import patch

import pytest


@pytest.fixture(scope="package", autouse=True)
def _prefect_home(tmp_path_factory):
    """Prefect reads its folder as it is imported, and must keep out of the user's."""
    with patch.dict(os.environ, PREFECT_HOME=str(tmp_path_factory.mktemp("prefect"))):
        yield
