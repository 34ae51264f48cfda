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
    telling = collections.Counter()
    for index, path in enumerate(firsts):
        level = ("OPTIMIZATION_LEVEL_O0", "OPTIMIZATION_LEVEL_O0", "OPTIMIZATION_LEVEL_O2")[index % 3]
        text = path.with_name(path.name.replace(".1.", ".2.")).read_text()
        first = client.compile(path.read_text(), level=level)
        warm = client.compile(text, level=level)
        cold = client.compile(text, level=level, no_cache=True)
        assert warm.artifacts[0].content == cold.artifacts[0].content, path.name
        assert cold.functions.reused == 0
        if first.artifacts[0].content != cold.artifacts[0].content and warm.functions.reused > 0:
            telling[path.name.rpartition("-")[0]] += 1
    print("pairs whose code differs, and that shared some:", dict(telling))
    assert len(telling) == 4 and min(telling.values()) >= PAIRS // 40
