"""Whether the folders and MLflow take a file, and give it back."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe_components.registry import tracking
from cellpipe_components.work.folder import check_writable

PROBE = b"cellpipe doctor"
_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and their rights to the bucket."
# By words of the error, of which the first that occurs counts.
_S3_REMEDIES = {
    **dict.fromkeys(("ACCESS_", "SIGNATURE", "Token", "status 403"), _KEYS),
    "NO_SUCH_BUCKET": "Create the bucket, or name another.",
    "region": "Set AWS_DEFAULT_REGION to the bucket's region.",
    "": "Check AWS_ENDPOINT_URL, and that this machine reaches an S3 server there.",
}
_MLFLOW_REMEDIES = {
    "Host header": "Add this host name to the server's --allowed-hosts.",
    "!= 200": "Check the address, and MLFLOW_TRACKING_TOKEN or MLFLOW_TRACKING_USERNAME and "
    "MLFLOW_TRACKING_PASSWORD.",
    "": "Check --tracking-uri or MLFLOW_TRACKING_URI, that the store is running, and your rights.",
}
_ARTIFACTS = (
    "Start the server with --artifacts-destination set to a place that it can write, or give this "
    "machine access to the store. An experiment keeps the place that it was made with, so then "
    f"rename the experiment {tracking.EXPERIMENT!r}."
)


def folder(uri: str) -> str:
    with probe(uri) as file:
        parent, _, name = file.rpartition("/")
        if storage.read(file) != PROBE or name not in storage.names_in(parent):
            raise CellpipeError(f"A file written in {uri} does not come back. Use another store.")
    return f"A file in {uri} was written, listed, read and removed."


@contextmanager
def probe(uri: str) -> Iterator[str]:
    """A small file in that folder. A local one is not made for it, so its parent may stand in."""
    with explained("write to", uri := storage.absolute(uri)):
        check_writable(uri)
        if not uri.startswith("s3://"):
            uri = str(next(path for path in [Path(uri), *Path(uri).parents] if path.exists()))
        storage.write(file := f"{uri}/.doctor-{uuid.uuid4().hex}", PROBE)
    with explained("read and remove files in", uri):
        try:
            yield file
        finally:
            storage.remove(file)


@contextmanager
def explained(verb: str, uri: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, CellpipeError):
            raise
        is_s3 = uri.startswith(("s3://", "s3a://"))
        remedy = _remedy(_S3_REMEDIES, error) if is_s3 else "Check its permissions."
        raise CellpipeError(f"Cannot {verb} {uri}: {_reason(error)} {remedy}") from None


def mlflow(tracking_uri: str) -> str:
    """It makes a run with one artifact, and deletes both."""
    uri = tracking.resolve(tracking_uri)
    with tracking.connected(tracking_uri):
        from mlflow import MlflowException

        try:
            client = tracking.client()
            client.search_registered_models(max_results=1)
            run = client.create_run(tracking.experiment_id(tracking_uri), run_name="doctor").info
        except MlflowException as error:
            remedy = _remedy(_MLFLOW_REMEDIES, error)
            raise CellpipeError(f"MLflow at {uri} failed: {_reason(error)} {remedy}") from None
        try:
            _artifact(uri, run.run_id, run.artifact_uri)
        finally:
            with suppress(MlflowException):  # A run needs no right to delete.
                client.set_terminated(run.run_id)
                client.delete_run(run.run_id)
    return f"{uri} took a run and an artifact, and its registry answers."


def _artifact(uri: str, run_id: str, place: str) -> None:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    with tempfile.TemporaryDirectory() as local:
        try:
            (file := Path(local, "probe")).write_bytes(PROBE)
            store = get_artifact_repository(place, uri)
            store.log_artifact(os.fspath(file))
            file.unlink()
            is_whole = Path(store.download_artifacts(file.name, local)).read_bytes() == PROBE
        except Exception as error:  # Each kind of store has errors of its own.
            raise CellpipeError(
                f"MLflow's artifact store {place} failed: {_reason(error)} {_ARTIFACTS}"
            ) from None
    # A server may name a path of its own, and its clients then write to their own disks.
    if uri.startswith("http") and urlsplit(place).scheme in ("", "file"):
        route, query = "/api/2.0/mlflow/artifacts/list", {"run_id": run_id}
        is_whole &= (
            "probe" in http_request(get_default_host_creds(uri), route, "GET", params=query).text
        )
    with suppress(Exception):
        store.delete_artifacts()
    if not is_whole:
        raise CellpipeError(
            f"MLflow's artifact store {place} is not shared with its server, so a model would be "
            f"lost. {_ARTIFACTS}"
        )


def _reason(error: Exception) -> str:
    return f"{' '.join(str(error).split())[:400].rstrip('.')}."


def _remedy(remedies: dict[str, str], error: Exception) -> str:
    return next(remedy for words, remedy in remedies.items() if words in str(error))
