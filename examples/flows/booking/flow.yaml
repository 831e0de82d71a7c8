# A booking that waits for an owner. Copy this folder out of the repository, then:
#   accede budget set travel 500
#   accede flow run flow.yaml --id trip-7 --input '{"trip": "lisbon-may"}'
#   accede approve UNIT                  (the run prints this line)
#   accede flow resume trip-7
name: book-a-hotel
nodes:
  inventory: { run: cat hotels.json, timeout: 30s, retries: 2 }
  rules: { expr: { most_per_night: 150 } }
  evidence: { join: [inventory, rules] }
  choose:
    expr: nodes.evidence.inventory.filter(hotel, hotel.price <= nodes.evidence.rules.most_per_night)[0]
    after: [evidence]
  # It asks about the very call that `book` will make.
  confirm: { approval: book-hotel, after: [choose], timeout: 2d }
  book:
    effect: book-hotel
    args: { trip: input.trip, hotel: nodes.choose.name, price: nodes.choose.price }
    after: [confirm]
contract:
  required: [inventory, rules]
  order: [[confirm, book]]
  at_most: { book: 1 }
