"""The OpenAPI document of the agent RPCs, built from the declarations that the SDK and MCP use."""

from memsteward_syncd.gateway.openapi.operations import document
from memsteward_syncd.gateway.openapi.platforms import for_platform

__all__ = ["document", "for_platform"]
