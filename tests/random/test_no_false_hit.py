"""After one program is in the cache, a nearly equal one must compile as if it were not."""

import collections
import os
import subprocess

from service.support import Client

PAIRS = int(os.environ.get("PAIRS", 240))


def test_the_second_of_a_pair_compiles_to_the_same_bytes_warm_as_cold(
        build_dir, daemon, rpc, tmp_path):
    subprocess.run([build_dir / "tests/bin/ingot-pairs", tmp_path, "1", str(PAIRS)], check=True)
    client = Client(rpc, daemon)
    firsts = sorted(tmp_path.glob("*.1.ing"))
    assert len(firsts) == PAIRS
    changed, reused = collections.Counter(), 0
    for index, path in enumerate(firsts):
        level = "OPTIMIZATION_LEVEL_O0" if index % 3 else "OPTIMIZATION_LEVEL_O2"
        text = path.with_name(path.name.replace(".1.", ".2.")).read_text()
        first = client.compile(path.read_text(), level=level)
        warm = client.compile(text, level=level)
        cold = client.compile(text, level=level, no_cache=True)
        assert warm.artifacts[0].content == cold.artifacts[0].content, path.name
        if first.artifacts[0].content != cold.artifacts[0].content:
            changed[path.name.rpartition("-")[0]] += 1
        reused += warm.functions.reused
        assert cold.functions.reused == 0
    print(f"{reused} functions reused; pairs whose objects differ: {dict(changed)}")
    assert reused > PAIRS // 2 and len(changed) == 4 and min(changed.values()) >= PAIRS // 20
