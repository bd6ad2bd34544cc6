"""CSV as people save it, whatever it holds: `records` finds its cells, and `numbers` reads them."""
