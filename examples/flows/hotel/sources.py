"""Stand-ins for three services and a model. Each reads its node's JSON and prints its output."""

import json
import sys

step = json.load(sys.stdin)
output: object
match sys.argv[1]:
    case "inventory":
        prices = {"Station Inn": 90, "Harbour House": 140, "Grand Palace": 420}
        output = [{"name": name, "price": price} for name, price in prices.items()]
    case "rules":
        output = {"most_per_night": 150}
    case "reviews":
        if step["input"].get("reviews_down"):
            sys.exit("the review service is down")
        output = {"Station Inn": 3.6, "Harbour House": 4.5, "Grand Palace": 4.9}
    case _:
        evidence = step["nodes"]["evidence"]
        most, scores = evidence["rules"]["most_per_night"], evidence["reviews"] or {}
        allowed = [hotel for hotel in evidence["inventory"] if hotel["price"] <= most]
        best = max(allowed, key=lambda hotel: (scores.get(hotel["name"], 0), -hotel["price"]))
        output = best | {"city": step["input"]["city"], "without": list(evidence.get("_degraded", {}))}
json.dump(output, sys.stdout)
