"""Programs from real compilers print what they print under Node."""

import os

import hosting
import pytest

PRODUCERS = {"ml": "wasm-ocaml IN OUT",
             "kt": "wasm-kotlin IN OUT",
             "c": "wasm-cc -O2 -msimd128 IN -o OUT",
             "rs": "wasm-rustc -O IN -o OUT",
             "go": "go build -o OUT IN"}


@pytest.mark.parametrize("language", PRODUCERS)
def test_the_output_is_nodes(ingot, wasm_tool, tmp_path, language):
    source, built = hosting.HERE / f"producers/program.{language}", tmp_path / "program.wasm"
    tool, *words = PRODUCERS[language].split()
    hosting.checked(wasm_tool(tool), *({"IN": source, "OUT": built}.get(w, w) for w in words),
                    env={**os.environ, "GOOS": "wasip1", "GOARCH": "wasm", "GOPROXY": "off",
                         "GOTOOLCHAIN": "local", "GOCACHE": str(tmp_path / "go")})
    expected = source.with_name(f"{source.name}.expected").read_text()
    assert ingot("run", built, "--verify-each", env={"INGOT_GC_STRESS": "4K"}).stdout == expected
    assert ingot("run", built, "-O0").stdout == expected
    if language != "go":
        assert ingot("interp", built).stdout == expected
