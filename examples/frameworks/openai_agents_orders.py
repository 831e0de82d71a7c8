"""Two orders of 800 against a budget of 1,000, in the OpenAI Agents SDK.

pip install accede openai-agents
"""

from pathlib import Path
from typing import Any

from agents import Agent, Runner, RunState, function_tool, set_tracing_disabled
from agents.items import TResponseOutputItem
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call

import accede
import shop

set_tracing_disabled(True)


async def place_order(order_id: str, amount: int) -> str:
    """Orders from the shop."""
    return shop.order(order_id, amount)


# All that accede needs. In your own code, write it as a decorator on the function.
guarded = accede.effect("place-order", on_refusal=str)(place_order)


async def buy(buyer: str, tool: shop.Tool) -> str:
    def respond(call: ModelCall) -> list[TResponseOutputItem]:
        items: list[Any] = list(call.input)
        move = shop.next_move(buyer, [item["output"] for item in items if "output" in item])
        return [assistant_message(move) if isinstance(move, str) else function_call(*move, call_id=move[0])]

    # This SDK saves a run where it pauses for an approval, so that is where a killed buyer resumes.
    ordering = function_tool(tool, needs_approval=True, failure_error_function=lambda _, error: str(error))
    model = ScriptedModel([ModelStep.respond(respond)] * 3)
    agent = Agent(name=buyer, model=model, tools=[function_tool(shop.check_budget), ordering])

    checkpoint = Path(f"{buyer}.json")
    if not checkpoint.exists():
        paused = await Runner.run(agent, "Buy the laptops.")
        checkpoint.write_text(paused.to_state().to_string())
    state = await RunState.from_string(agent, checkpoint.read_text())
    for request in state.get_interruptions():
        state.approve(request)
    return str((await Runner.run(agent, state)).final_output)


if __name__ == "__main__":
    shop.main(buy, place_order, guarded)
