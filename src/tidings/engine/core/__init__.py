"""What every feature uses: the wiring, the ledger, routing, hashes, paging, permissions and caches."""
