"""device_plugin.py RESOURCE ID... offers those devices to a real kubelet, again if it restarts."""

import os
import sys
import time
from collections.abc import Iterator

import grpc
from messages import field, serve

FOLDER = "/var/lib/kubelet/device-plugins"


def watch(_request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    yield field(1, *(field(1, each) + field(2, "Healthy") for each in sys.argv[2:]))
    while context.is_active():
        time.sleep(1)


while True:
    server = serve(f"{FOLDER}/test.sock", "v1beta1.DevicePlugin", {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(watch),
        # One container's response, with nothing in it.
        "Allocate": grpc.unary_unary_rpc_method_handler(lambda *_: b"\x0a\x00"),
    })
    with grpc.insecure_channel(f"unix:{FOLDER}/kubelet.sock") as kubelet:
        request = field(1, "v1beta1") + field(2, "test.sock") + field(3, sys.argv[1])
        kubelet.unary_unary("/v1beta1.Registration/Register")(request, wait_for_ready=True)
    print("registered", flush=True)
    # A kubelet that starts removes the plugins' sockets.
    while os.path.exists(f"{FOLDER}/test.sock"):
        time.sleep(1)
    server.stop(0).wait()
