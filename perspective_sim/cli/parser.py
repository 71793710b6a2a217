"""The parser of every command. It drops nothing that the user has said."""

import argparse
from typing import Any

GIVEN = "options_given"


class _StoreOnce(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        given = vars(namespace).setdefault(GIVEN, {})
        if option_string and given.setdefault(self.dest, values) != values:
            raise argparse.ArgumentError(
                self, f"takes one value, and was given both {given[self.dest]} and {values}"
            )
        setattr(namespace, self.dest, values)


class _AppendSetting(argparse.Action):
    """Collects KEY=VALUE, with one value for a key."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        def parts(setting: str) -> tuple[str, str, str]:
            return "".join(setting.lower().split()).partition("=")

        settings, new = getattr(namespace, self.dest) or [], parts(values)
        for setting in settings:
            if parts(setting)[0] == new[0] and parts(setting) != new:
                raise argparse.ArgumentError(self, f"was given both {setting} and {values}")
        setattr(namespace, self.dest, [*settings, values])


class Parser(argparse.ArgumentParser):
    """Its subcommands' parsers are of this class too."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name in (None, "store"):
            self.register("action", name, _StoreOnce)
        self.register("action", "append_setting", _AppendSetting)
