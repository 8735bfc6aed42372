"""What the stand-ins for the kubelet and a device plugin share."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.wrappers_pb2 import BytesValue


def field(number: int, *values: str | bytes) -> bytes:
    """Protobuf for a field of text or messages, with a number below 16."""
    encoded = b""
    for value in values:
        data = value.encode() if isinstance(value, str) else value
        if data:
            encoded += bytes([number << 3 | 2]) + BytesValue(value=data).SerializeToString()[1:]
    return encoded


def serve(socket: str, service: str, methods: dict[str, Callable]) -> grpc.Server:
    server = grpc.server(ThreadPoolExecutor(8))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, methods)])
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    return server
