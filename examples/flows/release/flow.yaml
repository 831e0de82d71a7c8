# Two agents work side by side. Their code lands together or not at all, and only then is it deployed and announced.
# Copy this folder out of the repository, then:
#   git init -b main && git add . && git commit -m 'First commit'
#   accede flow run flow.yaml
name: release-search
nodes:
  server: { agent: sh agent.sh server, intent: Add the search route, writes: [routes.txt] }
  page: { agent: sh agent.sh page, intent: Add the search page, writes: [page.txt] }
  land: { commit: [server, page], accept: [tests], repairs: 1 }
  deploy: { effect: deploy, args: { commit: nodes.land.commit }, after: [land] }
  announce: { effect: announce, args: { text: "'Search is live'", commit: nodes.land.commit }, after: [deploy] }
contract:
  order: [[land, deploy, announce]]
