"""Runs bookings in Google's ADK, with no model, and writes their events and spans."""

import asyncio
import contextlib
import json
from pathlib import Path

from google.adk import Runner, Workflow
from google.adk.apps import App, ResumabilityConfig
from google.adk.events import RequestInput
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import FunctionNode, JoinNode
from google.genai import types
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

spans = InMemorySpanExporter()
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(spans))
trace.set_tracer_provider(provider)


def node(name, function=lambda: {"ok": True}):
    return FunctionNode(name=name, func=function)


def ask():
    yield RequestInput(interrupt_id="question", message="Book it?")


def fail():
    raise ValueError("nobody is there")


def endings(name):
    return {
        "good": (node("confirm"), node("book")),
        "asked": (node("confirm", ask), node("book")),
        "early": (node("book"), node("confirm")),
        "without": (node("book"),),
        "unanswered": ((node("confirm", ask), node("book")),),
        "failed": (node("confirm", fail), node("book")),
    }[name]


async def run(name, resumable):
    edges = [("START", (node("inventory"), node("rules")), JoinNode(name="evidence"), *endings(name))]
    config = ResumabilityConfig(is_resumable=resumable)
    app = App(name="hotel", root_agent=Workflow(name="booking", edges=edges), resumability_config=config)
    sessions = InMemorySessionService()
    runner, who = Runner(app=app, session_service=sessions), {"user_id": "user", "session_id": "session"}
    await sessions.create_session(app_name="hotel", **who)
    answer = types.FunctionResponse(id="question", name="adk_request_input", response={"result": "yes"})
    for part in [types.Part(text="go"), *([types.Part(function_response=answer)] if name == "asked" else [])]:
        with contextlib.suppress(ValueError) if name == "failed" else contextlib.nullcontext():
            async for _ in runner.run_async(new_message=types.Content(role="user", parts=[part]), **who):
                pass
    return await sessions.get_session(app_name="hotel", **who)


def otlp(span):
    return {
        "traceId": f"{span.context.trace_id:032x}",
        "spanId": f"{span.context.span_id:016x}",
        "name": span.name,
        "startTimeUnixNano": str(span.start_time),
        "endTimeUnixNano": str(span.end_time),
        "status": {"code": span.status.status_code.value},
    }


for name in ["good", "asked", "early", "without", "unanswered", "failed"]:
    for form in ["plain", "resumable"]:
        spans.clear()
        session = asyncio.run(run(name, form == "resumable"))
        events = [event.model_dump_json(by_alias=True, exclude_none=True) for event in session.events]
        Path(f"{name}-{form}.jsonl").write_text("\n".join(events))
    Path(f"{name}-session.json").write_text(session.model_dump_json())
    scope = {"spans": [otlp(span) for span in spans.get_finished_spans()]}
    Path(f"{name}-otlp.json").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [scope]}]}))
