#!/bin/sh
# Stands in for a coding agent. The one for the page guesses a route, and mends it when its work comes back.
case $1 in
server) echo /api/v2/search >routes.txt ;;
page) if grep -q 'is no route'; then echo /api/v2/search; else echo /api/search; fi >page.txt ;;
esac
