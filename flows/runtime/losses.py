"""A server or a scheduler that goes away in mid-run ends the run with one message."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from distributed.client import ClosedClientError, FutureCancelledError
from distributed.comm import CommClosedError
from distributed.utils import silence_logging_cmgr

from gridlab.errors import RunError

_ADVICE = "Finished stages are in the store, so the same command will go on from there."


@contextmanager
def losses_explained() -> Iterator[None]:
    try:
        with silence_logging_cmgr(logging.CRITICAL):  # Dask logs a traceback as it reconnects
            yield
    except httpx.TransportError:
        raise RunError(f"The Prefect server stopped answering. {_ADVICE}") from None
    except httpx.HTTPStatusError as error:
        raise RunError(
            f"The Prefect server could not record the run (HTTP {error.response.status_code}). "
            f"Its log says why: its disk may be full, or its database down. {_ADVICE}"
        ) from None
    except (FutureCancelledError, ClosedClientError, CommClosedError):
        raise RunError(f"The connection to the Dask scheduler was lost. {_ADVICE}") from None
