"""Giving a command its flags, from their one declaration in `Options`."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_type_hints

import typer

from rtloc.service.options import FLAGS, Options

Command = Callable[..., None]

_TYPES = get_type_hints(Options)


def takes(*names: str, **helps: str) -> Callable[[Command], Command]:
    """Give a command the options with these names, or of these groups, as its first parameter.

    `helps` rewords an option for this command. Its other parameters are its own, as Typer has them.
    """
    keys = dict.fromkeys(key for name in names for key in _keys(name))

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**values: Any) -> None:
            command(Options.from_flags({key: values.pop(key) for key in keys}), **values)

        _, *own = inspect.signature(command).parameters.values()
        parameters = [*own, *(_parameter(key, helps.get(key)) for key in keys)]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def option(name: str, metavar: str | None, help: str) -> Any:
    """For a flag that is one command's own, and has no place in a settings file."""
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


def _keys(name: str) -> list[str]:
    """A group's options, or else the one option of that name."""
    return [key for key, flag in FLAGS.items() if flag.group == name] or [name]


def _parameter(key: str, help: str | None) -> inspect.Parameter:
    flag = FLAGS[key]
    kind: Any = list[str] if flag.repeated else get_args(_TYPES[key])[0]
    spelling = option("--" + key.replace("_", "-"), flag.metavar, help or flag.help)
    return inspect.Parameter(
        key,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind if kind is bool else kind | None, spelling],
    )


# Until every command uses `takes`.
ArrayName: Any = _parameter("array", None).annotation
Config: Any = _parameter("config", None).annotation
Rate: Any = _parameter("rate", None).annotation
InputChannels: Any = _parameter("input_channels", None).annotation
Format: Any = _parameter("format", None).annotation
Iq: Any = _parameter("iq", None).annotation
Carrier: Any = _parameter("carrier", None).annotation
Band: Any = _parameter("band", None).annotation
Window: Any = _parameter("window", None).annotation
Force: Any = _parameter("force", None).annotation
Http: Any = _parameter("http", None).annotation
