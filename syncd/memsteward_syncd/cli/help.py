"""Help screens. The first describes the everyday commands and the groups, and names the rest."""

from collections import defaultdict
from copy import copy
from typing import Any

from typer.core import TyperGroup

_EVERYDAY = (
    *("up", "status", "demo", "integrate", "import", "propose"),
    *("search", "list", "show", "forget", "backup", "doctor"),
)


class RootCommand(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--help" in args or len(args) < 2:
            _untype_flags(self, ctx)
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        short, others = copy(self), defaultdict(list)
        short.commands = {name: _under("Commands", self.commands[name]) for name in _EVERYDAY}
        for name, command in self.commands.items():
            if isinstance(command, TyperGroup):
                short.commands[name] = _under("Groups", command)
            elif name not in _EVERYDAY:
                others[getattr(command, "rich_help_panel", "")].append(name)
        listed = "\n\n".join(f"**{topic}:** {', '.join(names)}" for topic, names in others.items())
        short.epilog = f"More commands, each with its own `--help`:\n\n{listed}"
        TyperGroup.format_help(short, ctx, formatter)


def _under(panel: str, command: Any) -> Any:
    moved = copy(command)
    moved.rich_help_panel = panel
    return moved


def _untype_flags(command: Any, ctx: Any) -> None:
    """Typer shows `<bool>` beside a flag, as if it took a value."""
    for parameter in command.get_params(ctx):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _untype_flags(inner, ctx)
