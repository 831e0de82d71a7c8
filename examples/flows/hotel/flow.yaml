# Three branches gather evidence side by side, and one node decides.
#   accede flow run flow.yaml --input '{"city": "Lisbon"}'
# With "reviews_down": true in the input, the run goes on without reviews and says so.
name: recommend-a-hotel
description: Recommends the best hotel in a city that the travel policy allows.
input:
  type: object
  required: [city]
nodes:
  inventory:
    run: python3 sources.py inventory
    timeout: 30s
    retries: 2
    schema: { type: array, items: { required: [name, price] } }
  rules: { run: python3 sources.py rules, timeout: 30s }
  reviews: { run: python3 sources.py reviews, timeout: 30s }
  evidence:
    join: [inventory, rules, reviews]
    on_failure: degrade
    require: [inventory, rules]
    fresh: 5m
    ensure: output.inventory.exists(hotel, hotel.price <= output.rules.most_per_night)
  recommend: { run: python3 sources.py recommend, after: [evidence] }
contract:
  required: [inventory, rules]
  order: [[rules, recommend]]
