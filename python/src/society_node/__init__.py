"""A client of a running society-node daemon. `society_node.types` has the types of what it takes and gives."""

from ._client import AsyncClient, AsyncWorker, Client, Worker, connect, connect_async
from ._context import AsyncContext, Context
from ._engine import StepOutput
from ._errors import SocietyError
from ._save import SavedArtifact
from ._streams import AsyncStream, Stream
from ._worker import AsyncHandler, Handler, Outcome
from .types import ArtifactInput, Chain, Event, HeldStep, PlanStep, StepResult, Verdict

__all__ = [
    "ArtifactInput",
    "AsyncClient",
    "AsyncContext",
    "AsyncHandler",
    "AsyncStream",
    "AsyncWorker",
    "Chain",
    "Client",
    "Context",
    "Event",
    "Handler",
    "HeldStep",
    "Outcome",
    "PlanStep",
    "SavedArtifact",
    "SocietyError",
    "StepOutput",
    "StepResult",
    "Stream",
    "Verdict",
    "Worker",
    "connect",
    "connect_async",
]
