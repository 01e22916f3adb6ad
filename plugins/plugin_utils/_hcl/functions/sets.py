"""Functions on sets."""

import itertools
import math
from collections.abc import Callable
from functools import partial

from ..convert import convert
from ..limits import check_size
from ..types import ANY, Type, collection_type, unify
from ..values import Value, identity, list_of, set_of, tuple_of
from .signature import Function, sequence, uniform_list, uniform_set


def _combine(operation: Callable[..., set[object]], *sets: Value) -> Value:
    element_type = unify(each.type.members[0] for each in sets if each.data or each.type.members[0] != ANY)
    if element_type is None:
        raise ValueError("the elements of all sets must have the same type.")
    members = [{identity(e): e for e in convert(each, collection_type("set", element_type)).data} for each in sets]
    elements = {key: element for each in reversed(members) for key, element in each.items()}
    return set_of(element_type, (elements[key] for key in operation(*map(set, members))))


def _setproduct(*factors: Value) -> Value:
    check_size(math.prod(len(factor.data) for factor in factors) * (len(factors) + 1))
    lists = [uniform_list(factor) for factor in factors]
    row_type = Type("tuple", tuple(each.type.members[0] for each in lists))
    rows = map(tuple_of, itertools.product(*(each.data for each in lists)))
    product = list_of(row_type, rows)  # measured before a set has to compare its rows
    return set_of(row_type, product.data) if any(factor.type.kind == "set" for factor in factors) else product


FUNCTIONS = {
    "setintersection": Function(partial(_combine, set.intersection), uniform_set, rest=uniform_set),
    "setproduct": Function(_setproduct, sequence, sequence, rest=sequence),
    "setsubtract": Function(partial(_combine, set.difference), uniform_set, uniform_set),
    "setunion": Function(partial(_combine, set.union), uniform_set, rest=uniform_set),
}
