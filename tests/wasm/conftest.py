"""Fixtures for WebAssembly.

    wasm_tool("wasm-cc")    the path of a command of scripts/install-wasm-tools
    module("traps")         programs/traps.wat as a binary module; or module("name", text)
"""

import hosting
import pytest


@pytest.fixture(scope="session")
def wasm_tool():
    # Most come from Debian unstable, which may withdraw them, so even CI cannot insist on them.
    def find(name):
        if not (hosting.TOOLS / name).exists():
            pytest.skip(f"{name} is not installed; see scripts/install-wasm-tools")
        return hosting.TOOLS / name
    return find


@pytest.fixture
def module(wasm_tool, tmp_path):
    def convert(name, text=None):
        text = text or (hosting.HERE / f"programs/{name}.wat").read_text()
        path = tmp_path / f"{name}.wasm"
        hosting.checked(wasm_tool("wasm-tools"), "parse", "-o", path, input=text.encode())
        return path
    return convert
