"""Say what this gem5 binary is, on one line of JSON that starts with "@identity"."""

import json

import _m5.core
import m5.defines

try:
    from m5.perspective_build import FINGERPRINT
except ImportError:
    FINGERPRINT = None

# Releases differ in the case of a protocol's name.
options = {name.upper(): value for name, value in m5.defines.buildEnv.items()}
identity = {
    "version": _m5.core.gem5Version,
    "fingerprint": FINGERPRINT,
    "x86": bool(options.get("USE_X86_ISA")),
    "mesi_two_level": bool(options.get("RUBY_PROTOCOL_MESI_TWO_LEVEL")),
}
print("@identity", json.dumps(identity))
