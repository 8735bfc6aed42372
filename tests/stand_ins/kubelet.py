"""kubelet.py SOCKET FILE serves the kubelet's pod-resources service, with gRPC's own library.

FILE is read at each call. Its lines are:
  offer RESOURCE ID...
  give NAMESPACE POD CONTAINER RESOURCE ID...
  claim NAMESPACE POD CONTAINER DRIVER DEVICE
  crowd COUNT      that many more pods, with no GPU
  fault hang|junk|UNAVAILABLE|UNIMPLEMENTED
"""

import sys
import time

import grpc
from messages import field, serve


def lines(kind: str) -> list[list[str]]:
    with open(sys.argv[2], encoding="utf-8") as file:
        return [words[1:] for words in map(str.split, file) if words[:1] == [kind]]


def devices(resource: str, *ids: str) -> list[bytes]:
    return [field(1, resource) + field(2, each) for each in ids]


def pod(namespace: str, name: str, container: str, holdings: bytes) -> bytes:
    return field(1, name) + field(2, namespace) + field(3, field(1, container) + holdings)


def list_pods(_request: bytes, context: grpc.ServicerContext) -> bytes:
    for (fault,) in lines("fault"):
        if fault == "junk":
            return b"\x0a\xff\xff"
        if fault == "hang":
            while context.is_active():
                time.sleep(0.05)
            return b""
        context.abort(grpc.StatusCode[fault], "not now")
    pods = [pod("crowd", f"pod-{number:050}", "main", b"")
            for (count,) in lines("crowd") for number in range(int(count))]
    pods += [pod(*words[:3], field(2, *devices(*words[3:]))) for words in lines("give")]
    for *names, driver, device in lines("claim"):
        resource = field(2, driver) + field(3, "node1") + field(4, device)
        pods.append(pod(*names, field(5, field(2, "claim") + field(4, resource))))
    return field(1, *pods)


def list_allocatable(_request: bytes, _context: grpc.ServicerContext) -> bytes:
    return b"".join(field(1, *devices(*words)) for words in lines("offer"))


server = serve(sys.argv[1], "v1.PodResourcesLister", {
    "List": grpc.unary_unary_rpc_method_handler(list_pods),
    "GetAllocatableResources": grpc.unary_unary_rpc_method_handler(list_allocatable),
})
print("serving", file=sys.stderr, flush=True)
server.wait_for_termination()
