"""`llama check` on a real Vulkan device, which takes a while to compile its shaders."""
# ruff: noqa: F811

import json

from support.directory_fixtures import after_mounting
from support.vulkan_device import lavapipe  # noqa: F401

# The server needs the loopback interface, which a new network has switched off.
OFFLINE = "unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"


def test_it_passes_on_lavapipe_with_no_network(new_environment, lavapipe):
    environment = new_environment("llama[vulkan]")
    offline = *after_mounting(["true"]), *OFFLINE
    result = environment.llama("check", "--json", prefix=offline, env=lavapipe, timeout=580)
    record = json.loads(result.stdout)["evidence"]["linux-x86_64.vulkan"]
    assert (record["level"], record["ran_on"][0][:8]) == ("emulated", "llvmpipe")
    # An error of exactly 0 would mean that the CPU had computed both.
    assert all(errors["without"] > 0 for errors in record["devices"][1]["errors"].values())
