"""Fixtures for the launcher's tests."""

import copy

import pytest
from launching import compare


@pytest.fixture
def ingot(ingot, tmp_path_factory):
    """With a local tier of the test's own, and no file of settings."""
    own, home = copy.copy(ingot), str(tmp_path_factory.mktemp("home"))
    own.environment = {**ingot.environment, "XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home}
    return own


@pytest.fixture
def server(start_daemon, ingot):
    address = start_daemon().address
    yield address
    ingot("flush", "--server", address, status=None)


@pytest.fixture
def machine(tmp_path_factory):
    """Gives the variables of another machine, with an empty local tier."""
    return lambda **more: {"INGOT_CACHE_DIR": str(tmp_path_factory.mktemp("machine")), **more}


@pytest.fixture
def cc(ingot, server, tmp_path):
    """`compare`, with a daemon of the test's own."""
    return lambda *words, folder=tmp_path, **options: compare(ingot, server, folder, *words,
                                                              **options)
