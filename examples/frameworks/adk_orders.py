"""Two orders of 800 against a budget of 1,000, in Google's Agent Development Kit.

pip install accede google-adk
"""

import logging
import os
import warnings
from collections.abc import AsyncGenerator

from google.adk.agents import LlmAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai.types import Content, Part

import accede
import shop

os.environ["OTEL_SDK_DISABLED"] = "true"
logging.getLogger("google_adk").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", message=r"\[EXPERIMENTAL\]")


async def place_order(order_id: str, amount: int) -> str:
    """Orders from the shop."""
    return shop.order(order_id, amount)


# All that accede needs. In your own code, write it as a decorator on the function.
guarded = accede.effect("place-order", on_refusal=str)(place_order)


class ScriptedModel(BaseLlm):
    buyer: str

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        answers = [part.function_response for content in llm_request.contents for part in content.parts or []]
        move = shop.next_move(self.buyer, [one.response["result"] for one in answers if one and one.response])
        part = (
            Part(text=move) if isinstance(move, str) else Part.from_function_call(name=move[0], args=move[1])
        )
        yield LlmResponse(content=Content(role="model", parts=[part]))


async def buy(buyer: str, tool: shop.Tool) -> str:
    model = ScriptedModel(model="scripted", buyer=buyer)
    agent = LlmAgent(name=buyer, model=model, tools=[shop.check_budget, tool])
    app = App(name="shop", root_agent=agent, resumability_config=ResumabilityConfig(is_resumable=True))
    sessions = SqliteSessionService(f"{buyer}.db")

    async with Runner(app=app, session_service=sessions, auto_create_session=True) as runner:
        if earlier := await sessions.get_session(app_name="shop", user_id=buyer, session_id=buyer):
            run = runner.run_async(
                user_id=buyer, session_id=buyer, invocation_id=earlier.events[-1].invocation_id
            )
        else:
            start = Content(role="user", parts=[Part(text="Buy the laptops.")])
            run = runner.run_async(user_id=buyer, session_id=buyer, new_message=start)
        said = [part.text async for event in run if event.content for part in event.content.parts or []]
    return said[-1] or ""


if __name__ == "__main__":
    shop.main(buy, place_order, guarded)
