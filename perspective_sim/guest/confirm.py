"""Asking the guest whether a scheme's mitigations are really on."""

import shlex

from perspective_sim.config.scheme import Scheme

CHECK = """\
if [ ! -r {file} ] || {negation}grep -qF -e {text} {file}; then
    cat {file} || true
    echo {complaint}
    exit 1
fi
"""


def confirming_script(scheme: Scheme) -> str:
    """It fails the job unless each file says what the scheme expects."""
    script = ""
    for name, check in scheme.confirm.items():
        verb = "does not say" if check.present else "says"
        script += CHECK.format(
            negation="! " * check.present,
            text=shlex.quote(check.text),
            file=shlex.quote(check.file),
            complaint=shlex.quote(f"{name} is not confirmed: {check.file} {verb} '{check.text}'"),
        )
    return script
