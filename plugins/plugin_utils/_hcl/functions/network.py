"""Functions on CIDR prefixes."""

import ipaddress
import re

from ..errors import quote
from ..values import Value, strings
from .signature import Function, text, whole

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def _network(prefix: str) -> Network:
    try:
        if re.fullmatch(r"[0-9a-fA-F:.]+/[0-9]+", prefix):
            # Terraform reads 010 as ten, where Python refuses it.
            return ipaddress.ip_network(re.sub(r"(?<![^.])0+(?=[0-9]+[./])", "", prefix), strict=False)
    except ValueError:
        pass
    raise ValueError(f'{quote(prefix)} is not a CIDR prefix, such as "10.0.0.0/16".')


def _subnet_size(network: Network, new_bits: int) -> int:
    free_bits = network.max_prefixlen - network.prefixlen
    if not 0 <= new_bits <= free_bits:
        raise ValueError(f"a /{network.prefixlen} can be extended by at most {free_bits} bits.")
    return 1 << (free_bits - new_bits)


def _cidrhost(prefix: str, host: int) -> str:
    network = _network(prefix)
    if not -network.num_addresses <= host < network.num_addresses:
        raise ValueError(f"a /{network.prefixlen} has no host number {host}.")
    return str(network[host])


def _cidrnetmask(prefix: str) -> str:
    network = _network(prefix)
    if network.version == 6:
        raise ValueError("only an IPv4 prefix has a netmask.")
    return str(network.netmask)


def _cidrsubnet(prefix: str, new_bits: int, position: int) -> str:
    network = _network(prefix)
    size = _subnet_size(network, new_bits)
    if not 0 <= position < 1 << new_bits:
        raise ValueError(f"{new_bits} more bits give subnets 0 to {(1 << new_bits) - 1}, and not {position}.")
    return f"{network[position * size]}/{network.prefixlen + new_bits}"


def _cidrsubnets(prefix: str, *extensions: int) -> Value:
    network = _network(prefix)
    subnets, used = [], 0
    for new_bits in extensions:
        if not 1 <= new_bits <= 32:
            raise ValueError("each subnet must extend the prefix by 1 to 32 bits.")
        size = _subnet_size(network, new_bits)
        start = used + -used % size
        used = start + size
        if used > network.num_addresses:
            raise ValueError(f"{network} has no room left for a /{network.prefixlen + new_bits}.")
        subnets.append(f"{network[start]}/{network.prefixlen + new_bits}")
    return strings(subnets)


def _cidrcontains(prefix: str, candidate: str) -> bool:
    outer = _network(prefix)
    inner = _network(candidate if "/" in candidate else f"{candidate}/{128 if ':' in candidate else 32}")
    if outer.version != inner.version:
        raise ValueError("one address is IPv4 and the other IPv6.")
    return inner[0] in outer and inner[-1] in outer


FUNCTIONS = {
    "cidrcontains": Function(_cidrcontains, text, text),
    "cidrhost": Function(_cidrhost, text, whole),
    "cidrnetmask": Function(_cidrnetmask, text),
    "cidrsubnet": Function(_cidrsubnet, text, whole, whole),
    "cidrsubnets": Function(_cidrsubnets, text, rest=whole),
}
