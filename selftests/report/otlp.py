# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Turns a message of OpenTelemetry's into JSON, or back, with the project's own classes.
#
# usage: otlp.py read|write CLASS <INPUT >OUTPUT

import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2
from opentelemetry.proto.profiles.v1development import profiles_pb2

action, name = sys.argv[1:]
message = (getattr(profiles_pb2, name, None) or getattr(profiles_service_pb2, name))()

if action == "write":
    sys.stdout.buffer.write(json_format.Parse(sys.stdin.read(), message).SerializeToString())
else:
    message.ParseFromString(sys.stdin.buffer.read())
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() != size:
        sys.exit("a field has a number or a type that these classes do not know")
    print(json_format.MessageToJson(message, indent=None, preserving_proto_field_name=True,
                                    always_print_fields_with_no_presence=True))
