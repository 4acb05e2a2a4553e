"""Lists what the installed Memsteward offers, one name a line, so that releases compare as sets.

A line that ends in `!` names something that a caller must give: those may only become fewer.
"""

import inspect
import typing
from enum import EnumType

import typer.main
from pydantic import BaseModel

import memsteward
from memsteward_syncd.cli.app import build_app

REQUIRED = "!"

_ARGUMENTS = """
select p.proname, a.name, format_type(a.type, null), a.place <= p.pronargs - p.pronargdefaults
from pg_proc p
left join unnest(p.proargnames, p.proargtypes::oid[]) with ordinality a (name, type, place) on true
where p.pronamespace = 'public'::regnamespace and p.proname like 'memory\\_%'
"""
_VIEW_COLUMNS = """
select c.relnamespace::regnamespace || '.' || c.relname, a.attname, format_type(a.atttypid, null)
from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attnum > 0
where c.relkind = 'v' and c.relnamespace::regnamespace::text !~ '^(pg_|information_|memsteward$)'
"""


def surface(connection):
    """`connection` is the owner's, to a migrated hub."""
    root = typer.main.get_command(build_app())
    return sorted({*_commands(root, "command"), *_hub(connection), *_sdk()})


def _named(owner, name, required):
    yield f"{owner} {name}"
    if required:
        yield f"{owner} {name} {REQUIRED}"


def _commands(command, path):
    yield path
    arguments = [it for it in command.params if it.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:
            names = [f"<{arguments.index(parameter) + 1}>"]
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
        for name in names:
            yield from _named(path, name, parameter.required)
        for choice in _choices(parameter.type_descriptor.annotation):
            yield f"{path} {names[0]} = {choice}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(subcommand, f"{path} {name}")


def _choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return typing.get_args(annotation)
    return [it.value for it in annotation] if isinstance(annotation, EnumType) else ()


def _hub(connection):
    for rpc, name, kind, required in connection.execute(_ARGUMENTS):
        yield f"rpc {rpc}"
        if name:
            yield from _named(f"rpc {rpc}", f"{name}:{kind.rpartition('.')[2]}", required)
    for view, column, kind in connection.execute(_VIEW_COLUMNS):
        yield f"view {view} {column}:{kind}"


def _sdk():
    yield from (f"sdk {name}" for name in memsteward.__all__)
    for kind in (memsteward.Client, memsteward.AsyncClient):
        yield from _parameters(f"sdk {kind.__name__}", kind)
        client = kind("http://localhost", "key")
        for name in dir(client):
            if not name.startswith("_"):
                yield from _parameters(f"sdk {kind.__name__}.{name}", getattr(client, name))
    for module in (memsteward.errors, memsteward.models):
        for name, value in vars(module).items():
            if not name.startswith("_"):
                yield from _members(f"sdk {module.__name__.rpartition('.')[2]}.{name}", value)


def _parameters(path, function):
    yield path
    for place, parameter in enumerate(inspect.signature(function).parameters.values(), 1):
        yield from _named(path, parameter.name, parameter.default is parameter.empty)
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{path} <{place}> = {parameter.name}"


def _members(path, value):
    if typing.get_origin(value) is typing.Literal:
        yield from (f"{path} = {choice}" for choice in typing.get_args(value))
    elif inspect.isclass(value) and value.__module__.startswith("memsteward"):
        yield path
        if issubclass(value, BaseModel):
            yield from (f"{path} {field}" for field in value.model_fields)
