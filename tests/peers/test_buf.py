"""Seeded changes to protobuf messages, judged by the guard and by `buf breaking` with its WIRE_JSON rules."""

import json
import random
import subprocess

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from tests.peers.clients import installed
from tests.unit.endpoints.guarding import compare_files, grpc_files

SEEDS = 8
SCALARS = [value for name, value in Field.Type.items() if name not in ("TYPE_GROUP", "TYPE_MESSAGE", "TYPE_ENUM")]
RULES = json.dumps({"version": "v2", "breaking": {"use": ["WIRE_JSON"]}})


def some_file(rng):
    """The methods reach M0, M1, M2 and State, and not Unused."""
    file = FileDescriptorProto(name="shop.proto", package="shop", syntax="proto3")
    for name in ("M0", "M1", "M2", "Unused"):
        message = file.message_type.add(name=name, reserved_name=["gone"], reserved_range=[{"start": 20, "end": 23}])
        message.oneof_decl.add(name="choice")
        for number in range(1, 8):
            message.field.add(name=f"f_{number}", json_name=f"f{number}", number=number, type=rng.choice(SCALARS))
            message.field[-1].label = rng.choice([Field.LABEL_OPTIONAL, Field.LABEL_REPEATED][: 1 + (number < 5)])
        message.field[0].MergeFrom(Field(type=Field.TYPE_MESSAGE, type_name=f".shop.M{len(file.message_type) % 3}"))
        message.field[1].MergeFrom(Field(type=Field.TYPE_ENUM, type_name=".shop.State"))
        message.field[5].oneof_index = message.field[6].oneof_index = 0
    file.enum_type.add(name="State", value=[{"name": f"V{number}", "number": number} for number in range(4)])
    file.service.add(name="Orders").method.add(name="Get", input_type=".shop.M0", output_type=".shop.M1")
    file.service[0].method.add(name="Put", input_type=".shop.M1", output_type=".shop.M2")
    return file


class Edits:
    """Each public method makes one change."""

    def __init__(self, rng, file):
        self.rng, self.file = rng, file
        self.message = rng.choice(file.message_type[:3])
        self.field = rng.choice(self.message.field[2:5])
        self.enum = file.enum_type[0]
        self.value = rng.choice(self.enum.value[1:])
        self.method = rng.choice(file.service[0].method)

    def add_field(self):
        self.message.field.insert(0, Field(name="more", json_name="more", number=9, type=Field.TYPE_BOOL, label=1))

    def change_type(self):
        self.field.type = self.rng.choice(SCALARS)

    def change_sign(self):
        name = Field.Type.Name(self.field.type)
        swaps = {"_INT": "_UINT", "_UINT": "_INT", "_FIXED": "_SFIXED", "_SFIXED": "_FIXED", "_SINT": "_INT"}
        self.field.type = Field.Type.Value(next((name.replace(a, b) for a, b in swaps.items() if a in name), name))

    def change_number(self):
        self.field.number = 10

    def change_cardinality(self):
        self.field.label = Field.LABEL_OPTIONAL + Field.LABEL_REPEATED - self.field.label

    def make_optional(self):
        self.message.oneof_decl.add(name="_f_5")
        self.message.field[4].MergeFrom(Field(proto3_optional=True, oneof_index=1))

    def rename_field(self):
        self.field.name = "other"

    def change_json_name(self):
        self.field.json_name = "other"

    def remove_field(self):
        self._remove(self.message, self.message.field, self.field, self.field.number + 1)

    def enter_oneof(self):
        self.message.field[4].oneof_index = 0

    def leave_oneof(self):
        self.message.field[6].ClearField("oneof_index")

    def shrink_reservation(self):
        self.message.reserved_range[0].end = self.rng.choice([22, 30])

    def free_name(self):
        self.message.ClearField("reserved_name")

    def add_value(self):
        self.enum.value.add(name="MORE", number=9)

    def rename_value(self):
        self.value.name = "OTHER"

    def remove_value(self):
        self._remove(self.enum, self.enum.value, self.value, self.value.number)

    def stream(self):
        setattr(self.method, self.rng.choice(["client_streaming", "server_streaming"]), True)

    def swap_request(self):
        self.file.message_type.add(name="Other").field.add(name="x", json_name="x", number=1, type=9, label=1)
        self.method.input_type = ".shop.Other"

    def rename_message(self):
        old, self.message.name = f".shop.{self.message.name}", "Renamed"
        users = [(field, "type_name") for message in self.file.message_type for field in message.field]
        users += [(method, side) for method in self.file.service[0].method for side in ("input_type", "output_type")]
        for user, attribute in users:
            if getattr(user, attribute) == old:
                setattr(user, attribute, ".shop.Renamed")

    def rename_oneof(self):
        self.message.oneof_decl[0].name = "other"

    def change_unused(self):
        self.file.message_type[3].field[2].number = 10

    def change_idempotency(self):
        self.method.options.idempotency_level = self.method.options.IDEMPOTENT

    def remove_method(self):
        self.file.service[0].method.remove(self.method)

    def _remove(self, holder, members, member, range_end):
        if self.rng.random() < 0.7:
            holder.reserved_range.add(start=member.number, end=range_end)
        if self.rng.random() < 0.7:
            holder.reserved_name.append(member.name)
        members.remove(member)


# Where the two must differ: who objects, and why.
DIFFERENCES = {
    "rename_message": ("buf", "A message's name is not sent, so the guard compares its fields."),
    "rename_oneof": ("buf", "A oneof's name is not sent, in protobuf or in JSON."),
    "change_unused": ("buf", "No method reaches the message."),
    "change_idempotency": ("buf", "Calls go on working, so the guard only names it."),
    "remove_method": ("guard", "WIRE_JSON is about encodings, and leaves methods to other rules."),
}


def buf_objects(folder, old, new):
    for name, files in (("old.binpb", old), ("new.binpb", new)):
        (folder / name).write_bytes(files["shop.pb"])
    command = [installed("linters/bin/buf"), "breaking", "new.binpb", "--against", "old.binpb", "--config", RULES]
    done = subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True, timeout=60)
    assert done.returncode in (0, 100), done.stderr
    return done.returncode == 100


@pytest.mark.parametrize("edit", [name for name in vars(Edits) if not name.startswith("_")])
def test_guard_agrees_with_buf_or_differs_for_a_reason(tmp_path, edit):
    for seed in range(SEEDS):
        rng = random.Random(f"{edit} {seed}")
        file = some_file(rng)
        old = grpc_files(file)
        getattr(Edits(rng, file), edit)()
        new = grpc_files(file)
        verdicts = {"buf": buf_objects(tmp_path, old, new), "guard": bool(compare_files(old, new)["breaking_changes"])}
        if edit in DIFFERENCES:
            assert [who for who, objects in verdicts.items() if objects] == [DIFFERENCES[edit][0]], seed
        else:
            assert verdicts["guard"] == verdicts["buf"], seed
