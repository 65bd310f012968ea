"""OpenTelemetry traces: one span for each request, holding what its log line holds."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

import orjson
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from cuecard.errors import Invalid
from cuecard.web.exchange import Exchange
from cuecard.web.metrics import method_label


def tracing_is_configured() -> bool:
    off = _variable("OTEL_SDK_DISABLED") == "true" or _variable("OTEL_TRACES_EXPORTER") == "none"
    return bool(_otlp("ENDPOINT")) and not off


class Tracing:
    def __init__(self) -> None:
        if _otlp("PROTOCOL") not in ("", "http/protobuf"):
            raise Invalid("Cuecard sends traces over HTTP: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf")
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import OTELResourceDetector, Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
        except ImportError:
            raise Invalid(
                "An OTLP endpoint is set, and traces need an extra: pip install 'cuecard[otel]'. "
                "Or set OTEL_TRACES_EXPORTER=none"
            ) from None
        resource = Resource.create({"service.name": "cuecard"}).merge(OTELResourceDetector().detect())
        # Not the global provider: that would wake the libraries' own spans, which quote URLs and errors.
        self._provider = TracerProvider(resource=resource)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("cuecard")
        self._propagator = TraceContextTextMapPropagator()

    def observe(self, exchanges: Sequence[Exchange]) -> None:
        for exchange in exchanges:
            self._trace(exchange)

    def close(self) -> None:
        """Send the spans that are still waiting."""
        self._provider.shutdown()

    def _trace(self, exchange: Exchange) -> None:
        ended, method = time.time_ns(), method_label(exchange.method)
        attributes: dict[str, str | int | None] = {
            "http.request.method": method,
            "http.response.status_code": exchange.status,
            "cuecard.operation": exchange.operation,
            "cuecard.request_id": exchange.id,
            "cuecard.tenant": exchange.tenant,
            "user.id": exchange.user_id,
        }
        span = self._tracer.start_span(
            f"{method} {exchange.operation}".strip(),
            self._propagator.extract({"traceparent": _traceparent(exchange)}),
            SpanKind.SERVER,
            {name: value for name, value in attributes.items() if value},
            start_time=ended - int(exchange.seconds * 1e9),
        )
        if exchange.status >= 500:
            span.set_status(StatusCode.ERROR)
        span.end(ended)


def _traceparent(exchange: Exchange) -> str:
    """Return the trace context. MCP clients put it in the message, and proxies in a header."""
    if b'"traceparent"' in exchange.body:
        with suppress(ValueError, KeyError, TypeError):
            return str(orjson.loads(exchange.body)["params"]["_meta"]["traceparent"])
    return exchange.header(b"traceparent")


def _otlp(name: str) -> str:
    return _variable(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or _variable(f"OTEL_EXPORTER_OTLP_{name}")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()
