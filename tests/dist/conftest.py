"""Tests of what `make dist` wrote. `make test-dist` runs them."""

import pytest

from harness import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as sandbox:
        yield sandbox
