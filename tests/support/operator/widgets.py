"""A kopf operator for Widgets, with the bug that each Widget's `spec.bug` names."""

from typing import Any, cast

import kopf
from kubernetes import client, config

PLACEHOLDER = "postgres://widgets:changeme-7357@localhost:5432/widgets-00000"
ADDRESS = "postgres://widgets:hunter2-73570@db.shop.svc:5432/widgets-new"


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.enabled = False
    settings.scanning.disabled = True
    config.load_kube_config()  # type: ignore[no-untyped-call]


@kopf.timer("example.com", "v1", "widgets", interval=0.5)
def reconcile(body: kopf.Body, patch: kopf.Patch, **_: Any) -> None:
    bug = body.spec.get("bug")
    is_half_done = bug == "starts-over" and body.status.get("step") == "Completed"
    patch.status["step"] = "Pending" if is_half_done else "Completed"

    child: dict[str, Any] = {"metadata": {"name": body.meta.name}}
    kopf.append_owner_reference(child)
    for address in [PLACEHOLDER, ADDRESS] if bug == "resets-child" else [ADDRESS]:
        write_config_map(str(body.meta.namespace), child | {"data": {"url": address}})


def write_config_map(namespace: str, content: dict[str, Any]) -> None:
    """Writes with the official client, which calls itself OpenAPI-Generator."""
    api = client.CoreV1Api()
    try:
        api.patch_namespaced_config_map(content["metadata"]["name"], namespace, content)
    except client.ApiException as error:
        if error.status != 404:
            raise
        api.create_namespaced_config_map(namespace, cast(client.V1ConfigMap, content))
