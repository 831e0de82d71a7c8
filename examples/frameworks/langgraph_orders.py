"""Two orders of 800 against a budget of 1,000, in LangGraph.

pip install accede langgraph langgraph-checkpoint-sqlite
"""

import os

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import accede
import shop

os.environ["LANGSMITH_TRACING_V2"] = "false"


async def place_order(order_id: str, amount: int) -> str:
    """Orders from the shop."""
    return shop.order(order_id, amount)


# All that accede needs. In your own code, write it as a decorator on the function.
guarded = accede.effect("place-order", on_refusal=str)(place_order)


async def buy(buyer: str, tool: shop.Tool) -> str:
    def model(state: MessagesState) -> MessagesState:
        results = [message.text for message in state["messages"] if isinstance(message, ToolMessage)]
        move = shop.next_move(buyer, results)
        if isinstance(move, str):
            return {"messages": [AIMessage(move)]}
        return {"messages": [AIMessage("", tool_calls=[{"name": move[0], "args": move[1], "id": move[0]}])]}

    builder = StateGraph(MessagesState)
    builder.add_node("model", model).add_node("tools", ToolNode([shop.check_budget, tool]))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge(
        "tools", "model"
    )

    async with AsyncSqliteSaver.from_conn_string(f"{buyer}.db") as checkpoints:
        graph = builder.compile(checkpointer=checkpoints)
        config: RunnableConfig = {"configurable": {"thread_id": buyer}}
        is_resumed = bool((await graph.aget_state(config)).next)
        start = None if is_resumed else MessagesState(messages=[HumanMessage("Buy the laptops.")])
        state = await graph.ainvoke(start, config, durability="sync")
    return str(state["messages"][-1].text)


if __name__ == "__main__":
    shop.main(buy, place_order, guarded)
