"""People's judgements: the store, its events and exports, shares and agreement."""
