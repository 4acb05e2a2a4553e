"""Makes a client method, blocking or awaitable, out of an RPC's signature."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping
from functools import cached_property, update_wrapper
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

from pydantic import TypeAdapter, ValidationError

from memsteward._session import Call
from memsteward.errors import MemstewardError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Blocking(ABC):
    @abstractmethod
    def _call(self, call: Call) -> Any:
        """The RPC's JSON."""


class NonBlocking(ABC):
    @abstractmethod
    async def _call(self, call: Call) -> Any:
        """The RPC's JSON."""


class Rpc(Generic[Arguments, Result]):
    def __init__(
        self, declared: Callable[Arguments, None], returns: type[Result], idempotent: bool
    ) -> None:
        self.name = f"memory_{declared.__name__}"
        self.signature = inspect.signature(declared)
        self.returns = returns
        self.idempotent = idempotent
        self.__doc__ = inspect.getdoc(declared)
        self._declared = declared

    def call(self, arguments: Mapping[str, Any]) -> Call:
        return Call(
            self.name,
            arguments,
            idempotent=self.idempotent,
            takes_key="idempotency_key" in self.signature.parameters,
            takes_embedding="embedding" in self.signature.parameters,
            takes_subject="subject" in self.signature.parameters,
        )

    def parse(self, answer: Any) -> Result:
        try:
            return self._adapter.validate_python(answer)
        except ValidationError as error:
            field = ".".join(str(part) for part in error.errors()[0]["loc"]) or "result"
            raise MemstewardError(
                f"{self.name} answered with an unexpected {field}. "
                "The hub may be newer than this client; upgrade Memsteward."
            ) from None

    @cached_property
    def _adapter(self) -> TypeAdapter[Result]:
        return TypeAdapter(self.returns)

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(
        self, client: NonBlocking, owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self

        def blocking(*args: Any, **kwargs: Any) -> Result:
            return self.parse(client._call(self._bind(args, kwargs)))

        async def awaitable(*args: Any, **kwargs: Any) -> Result:
            return self.parse(await client._call(self._bind(args, kwargs)))

        method = blocking if isinstance(client, Blocking) else awaitable
        update_wrapper(method, self._declared)
        method.__annotations__ = {**self._declared.__annotations__, "return": self.returns}
        method.__dict__["__signature__"] = self.signature.replace(return_annotation=self.returns)
        return method

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        return self.call(self.signature.bind(*args, **kwargs).arguments)


def rpc(
    returns: type[Result], *, idempotent: bool = False
) -> Callable[[Callable[Arguments, None]], Rpc[Arguments, Result]]:
    """Declare `memory_<name>`. The docstring is also what a model reads of the MCP tool.

    A call is repeated after a failure only if it is `idempotent` or takes an `idempotency_key`.
    """
    return lambda declared: Rpc(declared, returns, idempotent)
