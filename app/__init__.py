"""The Coursecast application: command line, HTTP service, database and importer."""

import atexit
import gc

# Rows are made by the million and hold no cycles. By default a sixth of the time would go to looking for some.
gc.set_threshold(50_000)
# Nor need the last collections walk all that the imports made.
atexit.register(gc.freeze)
