"""The alerts and the dashboard, against promtool and a real Prometheus."""

import itertools
import json
import re
import subprocess
import time
import urllib.parse
import urllib.request

import grpc
import pytest
import yaml
from service.support import Client, program, unused_address, wait_until, write


@pytest.fixture(scope="module")
def monitoring(repository):
    return repository / "deploy/helm/ingot/monitoring"


def alerts(monitoring):
    return yaml.safe_load((monitoring / "alerts.yaml").read_text())["groups"][0]["rules"]


def test_each_alert_is_tested_and_explained(tool, repository, monitoring):
    cases = repository / "tests/deploy/alerts_test.yaml"
    subprocess.run([tool("promtool"), "test", "rules", cases], check=True)
    manual = (repository / "docs/operations.md").read_text()
    for rule in alerts(monitoring):
        assert rule["alert"] in cases.read_text() and f"`{rule['alert']}`" in manual


def test_prometheus_has_what_the_queries_name(tool, rpc, start_daemon, repository, monitoring,
                                              tmp_path):
    # With TLS and tokens, so that their metrics exist too.
    pem, key = tmp_path / "server.pem", tmp_path / "server.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "group:P-256", "-nodes",
                    "-subj", "/CN=ingot", "-addext", "subjectAltName=IP:127.0.0.1", "-out", pem,
                    "-keyout", key], check=True, capture_output=True)
    daemon = start_daemon("--tls-cert", pem, "--tls-key", key, "--token-file",
                          write(tmp_path / "tokens", "secret"))
    trust = grpc.ssl_channel_credentials(pem.read_bytes())
    client = Client(rpc, daemon, "secret", credentials=trust)

    config = yaml.safe_load((repository / "deploy/compose/prometheus.yaml").read_text())
    config["global"] = {"scrape_interval": "500ms"}
    config["rule_files"] = [str(monitoring / "alerts.yaml")]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [daemon.metrics_address]
    address = unused_address()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression):
        arguments = urllib.parse.urlencode({"query": expression})
        with opener.open(f"http://{address}/api/v1/query?{arguments}", timeout=30) as reply:
            return json.load(reply)["data"]["result"]

    def has_rates():
        for _ in range(2):
            client.compile(program(next(numbers)))
        client.compile(program(0))
        try:
            return query('rate(ingot_requests_total{cache="hit"}[1m]) > 0')
        except OSError:  # It is still starting.
            return False

    numbers = itertools.count()
    prometheus = subprocess.Popen(
        [tool("prometheus"), f"--config.file={write(tmp_path / 'config', json.dumps(config))}",
         f"--storage.tsdb.path={tmp_path / 'data'}", f"--web.listen-address={address}"])
    try:
        wait_until(lambda: has_rates() or time.sleep(0.5))
        panels = json.loads((monitoring / "dashboard.json").read_text())["panels"]
        drawn = [target["expr"].replace("$__rate_interval", "1m").replace("$job", "ingot")
                 for panel in panels for target in panel["targets"]]
        for expression in drawn:
            assert query(expression), expression
        for expression in drawn + [rule["expr"] for rule in alerts(monitoring)]:
            names = re.findall(r"\b(?:up|ingot_\w+|process_\w+)\b", expression)
            series = [each["metric"] for name in names for each in query(name)]
            assert names and {each["__name__"] for each in series} == set(names), expression
            labels = re.findall(r'(\w+)(?:=|!=|=~|!~)"', expression) + [
                label for group in re.findall(r"by \((.*?)\)", expression)
                for label in group.split(", ")]
            assert set(labels) <= {label for each in series for label in each}, expression
    finally:
        prometheus.kill()
        prometheus.wait()

    manual = (repository / "docs/operations.md").read_text()
    families = re.findall(r"^# TYPE (\S+)", daemon.http("/metrics"), re.MULTILINE)
    assert [name for name in families if f"`{name}`" not in manual] == []
