"""The manifests and Spark's Role, on a real kube-apiserver. It has no node, so no pod runs."""

import gzip
import json
import shutil
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from cellpipe import settings
from cellpipe_components.kubeflow import cluster
from cellpipe_spark.session import session
from servers import free_port, serving, until

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[2]
MANIFESTS = sorted(ROOT.glob("*/deploy/*.yaml"))


class Kubernetes:
    def __init__(self, folder):
        self.url, self.authority = f"https://127.0.0.1:{free_port()}", folder / "apiserver.crt"
        self.flags = ["--kubeconfig=/dev/null", f"--server={self.url}", "--token=admin"]
        self.flags += [f"--certificate-authority={self.authority}", f"--cache-dir={folder}/cache"]

    def __call__(self, *words, text=None):
        command = ["kubectl", *self.flags, "--namespace=team", *map(str, words)]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def open(self, path):
        request = urllib.request.Request(self.url + path, None, {"Authorization": "Bearer admin"})
        return urllib.request.urlopen(
            request, timeout=2, context=ssl.create_default_context(cafile=self.authority)
        )


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    if not all(map(shutil.which, ["kube-apiserver", "etcd", "kubectl"])):
        pytest.skip("this needs conda-forge's kubernetes-server, etcd and kubernetes-client")
    folder, store = tmp_path_factory.mktemp("kubernetes"), f"http://127.0.0.1:{free_port()}"
    kubectl, key = Kubernetes(folder), folder / "accounts.key"
    subprocess.run(["openssl", "genrsa", "-out", key], check=True)
    (folder / "tokens.csv").write_text("admin,admin,1,system:masters\n")
    etcd = ["etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--listen-peer-urls=http://127.0.0.1:{free_port()}"]
    options = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": kubectl.url.rpartition(":")[2],
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": kubectl.url,
        "endpoint-reconciler-type": "none",
    }
    server = ["kube-apiserver", *(f"--{name}={value}" for name, value in options.items())]
    with ExitStack() as stack:
        stack.enter_context(serving(etcd, tmp_path_factory.mktemp("etcd"), f"{store}/health"))
        stack.enter_context(serving(server, folder, "/readyz", kubectl.open))
        kubectl("create", "namespace", "team")
        # A real cluster's controller makes this.
        kubectl("create", "serviceaccount", "default")
        yield kubectl


def test_every_manifest_passes_a_strict_dry_run(kubectl, schemas):
    definition = gzip.decompress((schemas / "crd-kserve-inferenceservices.yaml.gz").read_bytes())
    kubectl("create", "--filename=-", text=definition.decode())
    until(lambda: "inferenceservices" in kubectl("api-resources", "--api-group=serving.kserve.io"))
    dry_run = "apply", "--dry-run=server", "--validate=strict", "--filename=-"
    assert len(MANIFESTS) == 4
    for manifest in MANIFESTS:
        assert "server dry run" in kubectl(*dry_run, text=manifest.read_text())
        if "containerPort" in manifest.read_text():
            with pytest.raises(AssertionError, match="contianerPort"):
                kubectl(*dry_run, text=manifest.read_text().replace("ainerPort", "ianerPort"))


def test_spark_creates_and_removes_its_executors_under_the_role(
    kubectl, java, monkeypatch, tmp_path, capfd
):
    def executors():
        return json.loads(kubectl("get", "pods", "-l", "spark-role=executor", "-o=json"))["items"]

    kubectl("apply", "--filename", ROOT / "pipelines/deploy/account.yaml")
    kubectl("run", "step", "--image=cellpipe-spark")
    account = {"token": kubectl("create", "token", "cellpipe").strip()}
    place = {"server": kubectl.url, "certificate-authority": str(kubectl.authority)}
    config = {
        "clusters": [{"name": "own", "cluster": place}],
        "users": [{"name": "own", "user": account}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
        "current-context": "own",
    }
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    pod = {"IP": "127.0.0.1", "NAME": "step", "NAMESPACE": "team"}
    variables = {f"CELLPIPE_POD_{name}": value for name, value in pod.items()}
    variables |= {"CELLPIPE_IMAGE": "cellpipe-spark", "AWS_SECRET_ACCESS_KEY": "hunter2"}
    variables |= {"CELLPIPE_PULL_SECRET": "registry", "CELLPIPE_PULL_POLICY": "Always"}
    for name, value in (variables | {"KUBECONFIG": str(tmp_path / "config")}).items():
        monkeypatch.setenv(name, value)
    conf = {"spark.scheduler.maxRegisteredResourcesWaitingTime": "1s", "spark.ui.enabled": "false"}
    given = {"spark": {"master": f"k8s://{kubectl.url}", "conf": conf}}
    options = settings.validate(cluster.with_executors(given, "keys"), {"label": ""})

    with session(options.spark):
        until(lambda: len(executors()) == 2)
        pods = executors()
    assert not executors()
    assert "forbidden" not in capfd.readouterr().err.lower()
    assert pods[0]["metadata"]["ownerReferences"][0]["name"] == "step"
    assert pods[0]["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"
    assert pods[0]["spec"]["imagePullSecrets"] == [{"name": "registry"}]
    (container,) = pods[0]["spec"]["containers"]
    assert (container["image"], container["args"]) == ("cellpipe-spark", ["executor"])
    assert container["imagePullPolicy"] == "Always"
    assert container["resources"]["requests"].keys() == {"cpu", "memory", "ephemeral-storage"}
    reference = {"secretKeyRef": {"name": "keys", "key": "AWS_SECRET_ACCESS_KEY"}}
    assert {"name": "AWS_SECRET_ACCESS_KEY", "valueFrom": reference} in container["env"]
    assert "hunter2" not in json.dumps(pods) + kubectl("get", "configmaps", "-o=json")
    as_a_pod = "--as=system:serviceaccount:team:cellpipe"
    assert kubectl("auth", "can-i", "get", "secret/launchers-own", as_a_pod) == "yes\n"
    with pytest.raises(AssertionError, match="Forbidden"):
        kubectl("get", "secrets", as_a_pod)


def test_a_limit_of_disk_is_a_request_too(kubectl):
    """Kubeflow's driver sets only the limit."""
    container = {
        "name": "main",
        "image": "i",
        "resources": {"limits": {"ephemeral-storage": "9Gi"}},
    }
    patch = json.dumps({"spec": {"containers": [container]}})
    pod = kubectl("run", "p", "--image=i", f"--overrides={patch}", "--dry-run=server", "-o=json")
    resources = json.loads(pod)["spec"]["containers"][0]["resources"]
    assert resources["requests"] == {"ephemeral-storage": "9Gi"}
