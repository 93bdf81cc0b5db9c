"""QoS profiles that obey the `qos_overrides.<topic>.<publisher or subscription>.<policy>` parameters.

rclpy's own support declares a parameter for every policy, which would fix a subscription's QoS at its first value.
"""

from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, LivelinessPolicy, QoSProfile, ReliabilityPolicy

from amsod_ros.config.spec import Spec
from msn_core import InputError

_NAMED = {
    "reliability": ReliabilityPolicy,
    "durability": DurabilityPolicy,
    "history": HistoryPolicy,
    "liveliness": LivelinessPolicy,
}
_NANOSECONDS = ("deadline", "lifespan", "liveliness_lease_duration")


def qos_for(node: Node, role: str, topic: str, **policies: Any) -> QoSProfile:
    """`policies`, under the user's overrides for this `publisher` or `subscription`."""
    prefix = f"qos_overrides.{node.resolve_topic_name(topic)}.{role}"
    given = node.get_parameters_by_prefix(prefix)
    return QoSProfile(**policies | {name: read_policy(f"{prefix}.{name}", given[name].value) for name in given})


def read_policy(parameter: str, value: Any) -> Any:
    policy = parameter.rpartition(".")[2]
    try:
        if kind := _NAMED.get(policy):
            choices = tuple(name.lower() for name in kind.__members__ if name != "UNKNOWN")
            return kind[Spec("", policy, choices=choices).read(value).upper()]
        if policy == "depth":
            return Spec(0, policy, (0, 2**31 - 1)).read(value)
        if policy in _NANOSECONDS:
            return Duration(nanoseconds=min(Spec(0, policy, (0, 2**63)).read(value), 2**63 - 1))
        raise InputError(f"must end in one of {', '.join([*_NAMED, 'depth', *_NANOSECONDS])}")
    except InputError as error:
        raise InputError(f"{parameter}: {error}") from None
